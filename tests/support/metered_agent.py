"""Stands in for Claude Code, where a test needs usage, prices or limits: `metered_agent.py FILE`.

FILE lists its calls in order, and the last one repeats. A call may have `sh` (run first), a file
that it `reads` with a tool, and the HTTP `status` that it fails with, with `resets_in` seconds.
Otherwise it costs 100 tokens and $0.10. Each call's time is noted beside FILE.
"""

import fcntl
import json
import os
import sys
import time

with open(sys.argv[1]) as file, open(f"{sys.argv[1]}.calls", "a+") as log:
    fcntl.flock(log, fcntl.LOCK_EX)
    log.seek(0)
    calls, earlier = json.load(file), len(log.readlines())
    log.write(f"{time.time()}\n")
call = calls[min(earlier, len(calls) - 1)]
if "sh" in call:
    os.system(call["sh"])
if "reads" in call:
    use = {"type": "tool_use", "id": "1", "name": "Read", "input": {"file_path": call["reads"]}}
    with open(call["reads"]) as file:
        got = {"type": "tool_result", "tool_use_id": "1", "content": file.read()}
    for kind, block in (("assistant", use), ("user", got)):
        print(json.dumps({"type": kind, "message": {"content": [block]}}))
result = {"type": "result", "subtype": "success", "is_error": "status" in call}
if "resets_in" in call:
    limit = {"status": "rejected", "resetsAt": time.time() + call["resets_in"]}
    print(json.dumps({"type": "rate_limit_event", "rate_limit_info": limit}))
if "status" in call:
    result |= {"api_error_status": call["status"], "result": "API Error"}
else:
    result |= {"result": '{"status": "success"}', "total_cost_usd": 0.1}
    result["modelUsage"] = {"claude": {"inputTokens": 90, "outputTokens": 10}}
print(json.dumps(result))

"""Stands in for `gh`. GitHub's state is in the JSON file $GH_STATE, beside the bare repository.

It knows only the calls that Handrail makes, and needs a token as the real one does.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

FILE = Path(os.environ["GH_STATE"])
state, arguments = json.loads(FILE.read_text()), sys.argv[1:]


def tip(branch):
    asked = ["git", "-C", FILE.with_name("origin.git"), "rev-parse", f"refs/heads/{branch}"]
    return subprocess.check_output(asked, text=True).strip()


def listed(noun, *flags):
    given = dict(re.findall(r"--(\w+)[ =](\S+)", " ".join(flags)))
    for each in reversed(state["threads"].values()):
        if ("headRefName" in each) != (noun == "pr"):
            continue
        if "label" in given and {"name": given["label"]} not in each["labels"]:
            continue
        if "head" in given and given["head"] != each["headRefName"]:
            continue
        if noun == "pr":
            each = {**each, "headRefOid": tip(each["headRefName"])}
        yield {field: each[field] for field in given["json"].split(",")}


def get(*path):
    match path:
        case "collaborators", login, "permission" if login in state["access"]:
            return {"permission": state["access"][login]}
        case "issues", number, "comments":
            return [state["threads"][number].get("comments", [])]
        case "pulls", number, ("reviews" | "comments") as what:
            return [state["threads"][number].get("reviews" if what == "reviews" else "lines", [])]
    sys.exit("gh: Not Found (HTTP 404)")


def post(*path, body):
    if state.get("down"):
        sys.exit("gh: Bad Gateway (HTTP 502)")
    match path:
        case ("pulls",):
            tip(body["head"])
            number = max(map(int, state["threads"])) + 1
            state["threads"][str(number)] = {
                **body,
                "number": number,
                "url": f"https://github.invalid/o/r/pull/{number}",
                "headRefName": body["head"],
                "baseRefName": body["base"],
                "isCrossRepository": False,
                "mergeable": "MERGEABLE",
                "statusCheckRollup": [],
                "labels": [],
            }
            return {"number": number}
        case "issues", number, "comments":
            comments = state["threads"][number].setdefault("comments", [])
            user = {"login": "github-actions[bot]", "type": "Bot"}
            comments.append({"id": len(comments), "user": user, **body})
        case "issues", number, "labels":
            state["threads"][number]["labels"] += [{"name": name} for name in body["labels"]]
        case _:
            sys.exit("gh: Not Found (HTTP 404)")
    return {}


if not os.environ.get("GH_TOKEN"):
    sys.exit("gh: set the GH_TOKEN environment variable")
match arguments:
    case "auth", "setup-git":
        pass
    case noun, "list", *flags:
        print(json.dumps(list(listed(noun, *flags))))
    case "api", url, *flags:
        path = url.removeprefix("repos/{owner}/{repo}/").partition("?")[0].split("/")
        is_post = flags == ["--input", "-"]
        print(json.dumps(post(*path, body=json.load(sys.stdin)) if is_post else get(*path)))
        FILE.write_text(json.dumps(state))
    case _:
        sys.exit(f"gh: unknown command {arguments}")

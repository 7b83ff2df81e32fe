"""The engine of many machines. The log in PostgreSQL is the record; Temporal holds only ids.

client      hands a run over, and follows its log
workflows   keep one worker steering each run, and deliver its jobs in batches
steering    feeds the core from the inbox, and turns its effects into jobs (store/jobs.py)
worker      the process that does the steering, and carries out jobs
"""

from importlib.util import find_spec

from handrail.records.failures import HandrailError, missing_extra

if not find_spec("temporalio"):
    raise HandrailError(f"to use Temporal, {missing_extra('temporal')}")

from handrail.engines.temporal.client import check, drive

__all__ = ["check", "drive"]

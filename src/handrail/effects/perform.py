"""From an effect to its outcome."""

import threading

from handrail.effects.call import call
from handrail.effects.changes import covered, deprecated
from handrail.effects.command import run_command
from handrail.effects.context import Done, RunContext, redacted_record, redacted_texts
from handrail.effects.executor import Executor
from handrail.effects.reuse import reused_call
from handrail.records import effects, inputs
from handrail.records.effects import Effect
from handrail.records.failures import Failed, HandrailError, Stopped, failure
from handrail.records.globs import matches
from handrail.records.proof_effects import ProofEffect


def perform(context: RunContext, executor: Executor, effect: Effect, stop: threading.Event) -> Done:
    """Never raises: whatever keeps an effect from its outcome blocks the run."""
    try:
        if stop.is_set():
            raise Stopped
        return _handle(context, executor, effect, stop)
    except Stopped:
        return Done(inputs.Lost(effect.id), {})
    except Failed as failed:
        cause = failed.failure
    except (OSError, HandrailError) as error:
        hint = "check the disk's free space, and the permissions"
        cause = failure("environment_error", "io_failed", hint=hint, cause=str(error))
    except Exception as error:
        import traceback

        hint, detail = "this is a bug in Handrail", traceback.format_exc()
        cause = failure(
            "environment_error", "internal", hint=hint, detail=detail, cause=repr(error)
        )
    return Done(inputs.Broke(effect.id, redacted_record(context.redactor, cause)), {})


def _handle(context: RunContext, executor: Executor, effect: Effect, stop: threading.Event) -> Done:
    match effect:
        case effects.Call() if reused := reused_call(context, effect):
            return reused
        case effects.Call() if effect.unfunded:
            raise Failed(effect.unfunded)
        case effects.Call():
            return call(context, executor, effect, stop)
        case effects.RunCommand():
            return run_command(context, executor, effect, stop)
        case effects.Scan():
            paths = [p for p in context.workspace.files(effect.tree) if matches(effect.globs, p)]
            hits = deprecated(context, effect.tree, dict.fromkeys(paths), step=effect.step)
            scanned = covered(context, paths, step=effect.step)
            return Done(inputs.Scanned(effect.id, len(scanned), tuple(hits)), {})
        case effects.Merge():
            merged = context.workspace.merge(effect.base, effect.ours, effect.theirs)
            if isinstance(merged, list):
                return Done(inputs.Merged(effect.id, conflicts=tuple(merged)), {})
            context.workspace.pin(merged)
            return Done(inputs.Merged(effect.id, merged), {})
        case effects.Bring():
            from handrail.effects.bring import bring

            return bring(context, effect)
        case effects.Describe():
            diff, patch = context.workspace.diff(effect.old, effect.new)
            return Done(
                inputs.Described(effect.id, diff), redacted_texts(context.redactor, patch=patch)
            )
        case effects.Choose():
            return Done(context.relay.choose(effect), {})
        case ProofEffect():
            from handrail.effects.proof import perform_proof

            return perform_proof(context, executor, effect, stop)
    raise TypeError(effect)

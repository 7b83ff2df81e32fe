"""All of Handrail's git. A checkpoint is a tree id in a private store. Nothing here decides."""

from handrail.workspace.checkout import Checkout
from handrail.workspace.pool import collect_garbage
from handrail.workspace.workspace import Workspace

__all__ = ["Checkout", "Workspace", "collect_garbage"]

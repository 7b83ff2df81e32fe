"""All of Handrail's git. A checkpoint is a tree id in a private store. Nothing here decides."""

from handrail.workspace.checkouts.checkout import Checkout
from handrail.workspace.checkouts.pool import collect_garbage
from handrail.workspace.workspace import Workspace

__all__ = ["Checkout", "Workspace", "collect_garbage"]

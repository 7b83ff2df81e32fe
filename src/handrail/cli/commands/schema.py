"""`handrail schema`: print the contract's JSON Schema."""

import json
from argparse import Namespace
from typing import Any

import msgspec

from handrail.cli.flags import Flags
from handrail.contract.document import ContractDoc


def flags(add: Flags) -> None:
    """It has none."""


def main(args: Namespace) -> int:
    document = _loosened(msgspec.json.schema(ContractDoc))
    document["$defs"]["ContractDoc"]["patternProperties"] = {"^x-": {}}
    draft = "https://json-schema.org/draft/2020-12/schema"
    print(json.dumps({"$schema": draft, "title": "A Handrail contract", **document}, indent=2))
    return 0


def _loosened(node: Any) -> Any:
    """Where a contract takes text, it takes an unquoted `1.10` or `true` as it is spelt."""
    if node == {"type": "string"}:
        return {"type": ["string", "number", "boolean"]}
    if isinstance(node, dict):
        return {key: _loosened(value) for key, value in node.items()}
    return list(map(_loosened, node)) if isinstance(node, list) else node

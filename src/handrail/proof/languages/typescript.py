"""TypeScript. What we write into it must pass the type checker, which some runners call."""

from ast_grep_py import SgNode

from handrail.proof.languages.javascript import JavaScript


class TypeScript(JavaScript):
    SCOPES = (*JavaScript.SCOPES, "abstract_class_declaration")
    WRAPPERS = (*JavaScript.WRAPPERS, "public_field_definition")
    ANY = ": any"

    def early_return(self, function: SgNode) -> str:
        return "if (true as boolean) return undefined as never"

"""An import-linter contract: a package imports only itself, the standard library and what is listed."""

import sys

from importlinter import Contract, ContractCheck, fields, output


class OnlyImports(Contract):
    package = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        allowed = {self.package, *self.allowed, *sys.stdlib_module_names}
        broken = [
            f"{module} imports {imported}"
            for module in sorted({self.package, *graph.find_descendants(self.package)})
            for imported in graph.find_modules_directly_imported_by(module)
            if imported.partition(".")[0] not in allowed
        ]
        return ContractCheck(kept=not broken, metadata={"broken": broken})

    def render_broken_contract(self, check):
        for line in check.metadata["broken"]:
            output.print_error(line)

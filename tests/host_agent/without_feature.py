"""A program that takes one turn on a host whose wiring has lost the lines of some features."""

import ast
import asyncio
import sys
from pathlib import Path
from types import ModuleType

import host_agent


class WithoutLines(ast.NodeTransformer):
    """Drops the features' imports, and each statement, entry or base that then lacks a name."""

    def __init__(self, packages):
        self.packages, self.gone = packages, set()

    def lacks(self, node):
        return any(isinstance(each, ast.Name) and each.id in self.gone for each in ast.walk(node))

    def visit_ImportFrom(self, node):
        if not node.module.startswith(self.packages):
            return node
        self.gone |= {each.name for each in node.names}
        return None

    def visit_ClassDef(self, node):
        node.bases = [each for each in node.bases if not self.lacks(each)]
        return node

    def visit_Expr(self, node):
        return None if self.lacks(node) else node

    def visit_Assign(self, node):
        if isinstance(node.value, ast.Tuple):
            node.value.elts = [each for each in node.value.elts if not self.lacks(each)]
        if not self.lacks(node.value):
            return node
        self.gone.add(node.targets[0].id)
        return None


async def take_a_turn(root):
    from tests.host_agent.rig import Rig

    rig = Rig(root)
    rig.settings = {"harness": "shell", "mode": "full", "max_mode": "full"}  # no feature's keys
    async with rig.running():
        print((await rig.turn("echo it runs")).answer)


if __name__ == "__main__":
    packages = tuple(f"host_agent.features.{name}" for name in sys.argv[2:])
    sys.modules |= dict.fromkeys(packages)  # so that importing one fails
    for name in ("settings", "agent"):
        file = Path(host_agent.__file__).with_name(f"{name}.py")
        code = compile(WithoutLines(packages).visit(ast.parse(file.read_text())), file, "exec")
        sys.modules[f"host_agent.{name}"] = module = ModuleType(f"host_agent.{name}")
        exec(code, vars(module))
    asyncio.run(take_a_turn(Path(sys.argv[1])))

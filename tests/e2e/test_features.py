"""Without a feature's folders, and its lines in the wiring, Orcalink still runs."""

import ast
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WIRING = ("gateway/service.py", "host_agent/agent.py", "host_agent/settings.py")
ALL = {path.parent.name for path in ROOT.glob("*/features/*/__init__.py")}


class Unwiring(ast.NodeTransformer):
    """Deletes the features' imports, and each entry, base class or statement that uses them."""

    def __init__(self, features):
        self.features, self.gone = features, set()

    def uses_one(self, node):
        return any(isinstance(each, ast.Name) and each.id in self.gone for each in ast.walk(node))

    def visit_ImportFrom(self, node):
        _, *rest = node.module.split(".")
        if rest[:1] != ["features"] or not self.features & set(rest[1:2]):
            return node
        self.gone |= {each.asname or each.name for each in node.names}
        return None

    def visit_Tuple(self, node):
        node.elts = [each for each in node.elts if not self.uses_one(each)]
        return node

    def visit_ClassDef(self, node):
        node.bases = [each for each in node.bases if not self.uses_one(each)]
        return self.generic_visit(node)

    def visit_Expr(self, node):
        return None if self.uses_one(node) else node

    def visit_Assign(self, node):
        if not self.uses_one(self.generic_visit(node).value):
            return node
        self.gone |= {each.id for each in ast.walk(node.targets[0]) if isinstance(each, ast.Name)}
        return None


@pytest.mark.parametrize(
    "features",
    [ALL, {"desktop", "plans", "terminals"}, {"schedules", "teams", "mcp_servers", "files"}],
    ids=["all", "some", "others"],
)
async def test_orcalink_runs_without(orcalink, chat, tmp_path, features):
    source = tmp_path / "source"
    for package in ("gateway", "host_agent"):
        shutil.copytree(ROOT / package, source / package)
    for folder in (each for name in features for each in source.glob(f"*/features/{name}")):
        shutil.rmtree(folder)
    for file in (source / name for name in WIRING):
        file.write_text(ast.unparse(Unwiring(features).visit(ast.parse(file.read_text("utf-8")))))
    orcalink.environment["PYTHONPATH"] = str(source)
    orcalink.host["harness"] = "shell"

    await orcalink.up()
    await chat.say("echo $((6 * 7)) | tee proof")
    await chat.tap(await chat.sees(button="Allow"), "Allow")
    await chat.sees("Done")
    assert orcalink.read("proof") == "42\n"
    await chat.say("/help")
    listed = (await chat.sees("/status")).text
    assert ("/cron" in listed, "/plan" in listed) == (
        "schedules" not in features,
        "plans" not in features,
    )
    assert "Traceback" not in orcalink.log("up")

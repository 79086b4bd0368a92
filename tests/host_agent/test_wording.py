"""Every problem that the host's source can report has its wording, and the values that needs."""

import ast
from pathlib import Path
from string import Formatter

import host_agent
from cards.wording import LANGUAGES, catalogue
from host_agent.harnesses.protocol import EXPLANATIONS


def reported():
    for cause in EXPLANATIONS:
        yield f"command_{cause}", set()
    for path in Path(host_agent.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(ast.Name("ProblemError"), [ast.Constant(code), *_], keywords):
                    yield code, {keyword.arg for keyword in keywords}
                case ast.Call(
                    ast.Name("Problem"), [], [ast.keyword("code", ast.Constant(code)), *more]
                ):
                    values = [keyword.value for keyword in more if keyword.arg == "values"]
                    yield code, {key.value for value in values for key in value.keys}
                case ast.FunctionDef(name="cause_of"):
                    returns = (n for n in ast.walk(node) if isinstance(n, ast.Return))
                    codes = (n.value.value for n in returns if isinstance(n.value, ast.Constant))
                    yield from ((code, {"command"}) for code in codes)


def test_every_problem_is_worded_in_both_languages():
    problems = list(reported())
    assert {"quota", "exit_code", "not_owner"} <= dict(problems).keys()
    for code, values in problems:
        for language in LANGUAGES:
            text = catalogue()[f"problem.{code}"][language]
            needed = {name for _, name, _, _ in Formatter().parse(text)} - {None, "/"}
            assert needed <= values, code

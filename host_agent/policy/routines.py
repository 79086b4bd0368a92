"""Everyday commands, for which Always offers any further arguments."""

import re

from host_agent.policy.effects import Step
from host_agent.policy.rules import Rule

CHECK = r"(tests?|lint|build|check|type-?check|format|fmt|coverage|e2e)([:_-][\w:-]+)?"
ROUTINE = re.compile(
    rf"""( (npm|pnpm|yarn|bun|deno|composer)
             (\ (--prefix|--filter|--workspace|workspace|-[CFw])\ [\w@./-]+|\ -r|\ -s|\ --silent)*
             \ ((run|task)\ )?{CHECK}
        | ((uv|poetry|pipenv|pdm|hatch)\ run(\ --[a-z-]+)*\ )?((\./)?\.?venv/bin/)?
             ( (python[\d.]*\ -m\ )?
                   (pytest|unittest|mypy|pyright|ruff|black|isort|flake8|pylint|tox|nox|py_compile)
             | python[\d.]*\ manage\.py\ (test|check) )
        | (npx\ |bunx\ |(pnpm|yarn)\ (exec\ )?|(\./)?node_modules/\.bin/)?
             (jest|vitest|mocha|tsc|vue-tsc|eslint|prettier|biome|playwright\ test)
        | node\ --(test|check)
        | (cargo|go|dotnet|swift|zig|mix|flutter|dart|bazel)
             \ (test|build|check|clippy|vet|fmt|nextest|analyze)
        | (make|just|(\./)?gradlew?|(\./)?mvnw?)(\ -C\ [\w./-]+|\ -[qsB]|\ -j\d*)*
             \ ({CHECK}|compile|verify)
        | (bundle\ exec\ |bin/)?(rspec|rubocop|(rails|rake)\ test) | (\./)?vendor/bin/php(unit|stan)
        | ctest | cmake\ --build | golangci-lint\ run | gofmt | shellcheck
        | (source|\.)\ (\./)?\.?venv/bin/activate
        | git\ (add|commit)
    )(?=\ |$)""",
    re.VERBOSE,
)
# These take several targets, so `make test` must not stretch to `make test deploy`.
TAKES_TARGETS = re.compile(r"make|just|(\./)?(gradlew?|mvnw?)")
MORE_OF_THE_SAME = re.compile(rf"{CHECK}|compile|verify|-.*|\d+|\w+=.*|.*[.*].*|[A-Z].*")
LOADS_CODE = re.compile(r"PATH|(LD|DYLD|GIT)_\w+|\w+_OPTIONS|(BASH_)?ENV")
# Outside the sandbox, only what looks something up, and runs nothing that the agent could write.
LOOKS_UP = re.compile(
    r"""( gh\ (pr|issue|run|release|workflow|repo)\ (view|list|status|checks|diff|watch)
        | docker\ (ps|images|logs) )
        (\ (?!-[a-z]*[RwH]|--(repo|web|host|config))(?!\S*(://|env|ENV))\S+)*
      | (git\ fetch)(\ (--all|--prune|--tags|--quiet|-[pq]|\w[\w/.-]*))*""",
    re.VERBOSE,
)


def routine_rule(step: Step) -> Rule | None:
    found = ROUTINE.match(_line(step))
    if not found or any(map(LOADS_CODE.fullmatch, step.variables)):
        return None
    variables = "".join(f"{name}=* " for name in sorted(step.variables))
    return Rule("$", f"{variables}{found[0]} *")


def is_stretched(step: Step) -> bool:
    """Whether it goes on from an everyday command to something else."""
    line = _line(step)
    if not (found := ROUTINE.match(line)) or not TAKES_TARGETS.fullmatch(line.split()[0]):
        return False
    return not all(map(MORE_OF_THE_SAME.fullmatch, line[found.end() :].split()))


def outside_rule(step: Step) -> Rule | None:
    found = None if step.variables or not step.definite else LOOKS_UP.fullmatch(_line(step))
    return found and Rule("outside", f"{found[1] or 'git fetch'} *")


def _line(step: Step) -> str:
    return " ".join(map(str, step.words))

"""The programs that are known to be harmless, with the options that keep them so.

An option that is not listed is not understood, so a new or abbreviated one asks.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from host_agent.policy.searches import Search

# What a program does with a path: sees its name, reads it, reads what is under it, or changes it.
Use = Literal["list", "read", "search", "edit"]


@dataclass(frozen=True)
class Program:
    flags: str = ""  # `-abc` is three of them; a long one may go on with `=VALUE`
    valued: str = ""  # these take a value, which is never a file
    use: Use | None = "read"  # of its operands; None where they are not paths
    first: str = ""  # what the first operand must match, where that is no path
    most: int | None = None  # operands


@dataclass(frozen=True)
class Invocation:
    use: Use | None
    paths: tuple[str, ...] = ()
    search: Search | None = None


ANY = r"(?s).*"
SED_PATTERN = r"/([^/\\\[\n]|\\[^\nc]|\[\^?[^\]\[/\\\n^][^\]\[/\\\n]*\])*/"
SED_ADDRESS = rf"(\+?\d+|\$|{SED_PATTERN})"
SED_COMMAND = rf"[pdq=]|s{SED_PATTERN}([^/\\\n]|\\[^\nc])*/[gip]*+"
SED_PRINTS = rf"(({SED_ADDRESS}(,{SED_ADDRESS})?)? ?({SED_COMMAND})(; ?|$))+"
# It can only write or run through `print` with a `>` or `|` after it, or through these names.
AWK_PRINTS = r"(?s)(?!.*(system|getline|ENVIRON|ARG[CV]|SYMTAB|@|\\\n))(?!(?>.*?print).*[>|]).*"
MATCHING = (
    "--ignore-case --line-number --count --files-with-matches --fixed-strings --word-regexp "
    "--invert-match --only-matching --quiet --color --files-without-match --with-filename "
    "--no-filename --extended-regexp"
)
HISTORY = Program(
    "-pwsMzburiU0123456789 --oneline --stat --shortstat --numstat --name-only --name-status "
    "--decorate --all --cached --staged --patch --no-patch --color --no-color --pretty --format "
    "--date --abbrev-commit --reverse --follow --no-merges --merges --first-parent --check --quiet "
    "--graph --summary --unified --word-diff --diff-filter --exit-code --no-ext-diff",
    "-nSG --max-count --author --since --until --grep",
)
PATCHING = {"-p", "-u", "-U", "-S", "-G", "--patch", "--unified", "--word-diff", "--check"}
PROGRAMS = {
    **dict.fromkeys(
        ("true", "false", "pwd", "whoami", "nproc", "hostname", "uptime"), Program(use=None, most=0)
    ),
    **dict.fromkeys(("basename", "dirname", "seq", "sleep"), Program(use=None)),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "cksum", "tac", "rev", "cmp"), Program()),
    **dict.fromkeys(("head", "tail"), Program("-qv0123456789", "-nc --lines --bytes")),
    **dict.fromkeys(("realpath", "readlink"), Program("-fe", use="list")),
    **dict.fromkeys(("git diff", "git log", "git show"), HISTORY),
    # Not `%d`: zsh evaluates its argument as arithmetic, which can assign and run commands.
    "printf": Program(use=None, first=r"([^%]|%[-\d.]*[s%])*"),
    "date": Program("-uIR", use=None, first=r"\+.*", most=1),
    "uname": Program("-amrsn", use=None, most=0),
    "id": Program("-ugn", use=None, most=0),
    "which": Program("-a", use=None),
    "tr": Program("-cds", use=None),
    "test": Program("-defhnrswxzL", use="list"),
    "ls": Program("-1aAdFghilnoprRsStU --all --color --group-directories-first", use="list"),
    "tree": Program("-adfFiLIP --dirsfirst --gitignore", use="list"),
    "du": Program("-achkms", "-d --max-depth", use="list"),
    "stat": Program("", "-c --format", use="list"),
    "file": Program("-bi --mime --mime-type"),
    "cat": Program("-AbenstvET"),
    "nl": Program("", "-bnswv"),
    "wc": Program("-clmwL"),
    "cut": Program("-s", "-bcdf"),
    "comm": Program("-123"),
    "sort": Program("-bdfghnrsuV", "-kt"),
    "uniq": Program("-cdiu", most=1),  # a second operand is written to
    "diff": Program("-abBiNqruwy --brief --color --unified", "-U", use="search"),
    "sed": Program("-nEr", first=SED_PRINTS),
    "awk": Program("", "-Fv", first=AWK_PRINTS),
    "column": Program("-t", "-s"),
    "paste": Program("-s", "-d"),
    "fold": Program("-s", "-w"),
    "od": Program("-abcdx", "-AjNt"),
    "hexdump": Program("-Cc", "-ns"),
    "xxd": Program("-p", "-cls", most=1),  # a second operand is written to
    "strings": Program("-a", "-n"),
    "df": Program("-hikT", use=None),
    "free": Program("-ghm", use=None, most=0),
    "jq": Program("-cejrsSM", first=r"(?s)(?!.*(env|ENV|import|include|modulemeta)).*"),
    "grep": Program(
        f"-acEFhHiIlLnoPqrsvwx --recursive {MATCHING}",
        "-ABCem --context --max-count --include --exclude --exclude-dir",
        use="search",
        first=ANY,
    ),
    "rg": Program(
        "-cFHiIlnNoPqsSUvwx --files --smart-case --no-heading --json --multiline --hidden "
        f"--no-ignore {MATCHING}",
        "-ABCegmMtT --glob --type --context --max-count --max-columns --sort",
        use="search",
        first=ANY,
    ),
    "mkdir": Program("-pv", use="edit"),
    "touch": Program(use="edit"),
    "tee": Program("-a", use="edit"),
    "git status": Program("-sbuz --short --branch --porcelain --untracked-files", use="list"),
    "git ls-files": Program("-cdmosz --cached --others --modified --exclude-standard", use="list"),
    "git rev-parse": Program("--abbrev-ref --short --show-toplevel --verify", use=None),
    "git merge-base": Program("--is-ancestor", use=None),
    "git describe": Program("--tags --always --abbrev", use=None),
    "git blame": Program("-sw", "-L"),
    "git grep": Program(f"-cEFiIlnvw {MATCHING.replace('--quiet', '')}", "-ABCe", first=ANY),
    "git branch": Program(
        "-arv --all --list --show-current --remotes --merged --no-merged",
        "--contains --sort",
        use=None,
        most=0,
    ),
    "git remote": Program(use=None, most=0),
    "git rev-list": Program("--count --left-right --all", "-n --max-count", use=None),
    "git ls-tree": Program("-dlrt --name-only", use=None),
    "git show-ref": Program("--heads --tags --verify", use=None),
    "git check-ignore": Program("-qv", use="list"),
    "git shortlog": Program("-ens --all --no-merges", use=None),
    "git tag": Program("-l --list", use=None, most=0),
}
TELL_THEIR_VERSION = ("git", "node", "npm", "python", "python3", "uv", "gcc", "make", "rg")
FIND = re.compile(
    r"((-(i?name|i?path|i?regex|type|m(ax|in)depth|size|mtime|mmin|perm|printf)\0[^\0]*"
    r"|-(a|and|o|or|not|print0?|prune|empty|ls)|[!()])\0)*"
)


def name_of(words: Sequence[str]) -> str:
    """As the table would have it."""
    return " ".join(words[:2]) if words[0] == "git" else words[0]


def invocation_of(words: Sequence[str]) -> Invocation | None:
    """What a harmless command touches. None if it is not one."""
    match words:
        case ["echo", *_] | ["command", "-v", _] | ["git", "stash" | "worktree", "list"]:
            return Invocation(None)
        case [program, "--version"] if program in TELL_THEIR_VERSION:
            return Invocation(None)
        case ["egrep" | "fgrep", *arguments]:
            words = ["grep", *arguments]
        case ["find", *arguments]:
            return _find(arguments)
        case ["git", "--no-pager", subcommand, *arguments]:
            words = ["git", subcommand, *arguments]
    name = name_of(words)
    if name not in PROGRAMS or " " in words[0]:
        return None
    return _invocation(name, words[len(name.split()) :])


def _find(arguments: Sequence[str]) -> Invocation | None:
    tests = (n for n, text in enumerate(arguments) if text.startswith(("-", "!", "(")))
    start = next(tests, len(arguments))
    if not FIND.fullmatch("".join(text + "\0" for text in arguments[start:])):
        return None
    return Invocation("list", tuple(arguments[:start]) or (".",))


def _invocation(name: str, arguments: Sequence[str]) -> Invocation | None:
    program = PROGRAMS[name]
    parsed = list(_options(program, iter(arguments)))
    options = {option for option, _ in parsed if option}
    operands = [value for option, value in parsed if not option]
    if not options <= _names(program.flags) | _names(program.valued):
        return None
    if program.most is not None and len(operands) > program.most:
        return None
    if name == "rg" and "--files" in options:
        program = replace(program, use="list", first="")
    elif name == "grep" and not options & {"-r", "--recursive"}:
        program = replace(program, use="read")
    patterns = [value for option, value in parsed if option == "-e"]
    if program.first and not (program.first == ANY and patterns) and operands:
        patterns = [operands.pop(0)]
        if not re.fullmatch(program.first, patterns[0]):
            return None
    if name.startswith("git "):  # `HEAD:.env` and `:/.env` name files too
        operands += [text.rpartition(":")[2] for text in operands if ":" in text]
    here = (".",) if program.use in ("list", "search") else ()
    search = _search(name, parsed, patterns) if program.use == "search" else None
    if name in ("git diff", "git show", "git grep") or (name == "git log" and options & PATCHING):
        search = Search(git=(name.removeprefix("git "), *arguments))
    return Invocation(program.use, (tuple(operands) or here) if program.use else (), search)


def _search(name: str, parsed: Sequence[tuple[str, str]], patterns: Sequence[str]) -> Search:
    def values(*options: str) -> list[str]:
        return [value for option, value in parsed if option in options]

    if name == "diff":
        return Search(ignored=True, links=True)
    matching = None if values("-v", "--invert-match") else tuple(patterns)
    if name == "rg":
        hidden = bool(values("--hidden", "-t", "--type"))  # a type takes in its hidden files
        return Search(matching, tuple(values("-g", "--glob")), hidden, bool(values("--no-ignore")))
    included, excluded = values("--include"), values("--exclude")
    folders = (f"!{each}/" for each in values("--exclude-dir") if "/" not in each)
    if included and excluded:  # their order decides
        included = excluded = []
    skipped = tuple(each for each in excluded if re.fullmatch(r"[\w.*-]+", each))
    return Search(matching, (*included, *folders), ignored=True, skipped=skipped)


def _names(options: str) -> set[str]:
    long = {option for option in options.split() if option.startswith("--")}
    return long | {f"-{c}" for option in set(options.split()) - long for c in option[1:]}


def _options(program: Program, arguments: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value. An operand is the value of no option."""
    valued = _names(program.valued)
    for argument in arguments:
        if argument == "--":
            yield from (("", operand) for operand in arguments)
        elif argument.startswith("--"):
            option, equals, value = argument.partition("=")
            yield option, next(arguments, "") if option in valued and not equals else value
        elif argument.startswith("-") and argument != "-":
            for end, letter in enumerate(argument[1:], 2):
                if f"-{letter}" in valued:
                    yield f"-{letter}", argument[end:] or next(arguments, "")
                    break
                yield f"-{letter}", ""
        else:
            yield "", argument

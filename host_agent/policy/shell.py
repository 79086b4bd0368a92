"""Parses a command line into its simple commands, and says how far the parse can be trusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

LONGEST_SCRIPT = 20_000  # characters
DEEPEST_TREE = 100

# Nodes that only put commands and words together. Others loop, branch, define or compute.
PLAIN = frozenset(
    {"program", "list", "pipeline", "subshell", "compound_statement", "negated_command", "comment"}
    | {"command", "command_name", "variable_assignment", "variable_name", "redirected_statement"}
    | {"word", "number", "string", "string_content", "raw_string", "concatenation"}
    | {"file_redirect", "file_descriptor", "herestring_redirect", "heredoc_redirect"}
    | {"heredoc_start", "heredoc_body", "heredoc_end"}
)
PIECE = re.compile(
    r"""'(?P<single>[^']*)'
      | "(?P<double>(?:[^"\\$`]|\\.|\$(?=["|)/ ]))*)"
      | \\(?P<escaped>[^\n])
      | (?P<bare>[^\s'"\\$`\[()<>|&;]+)""",
    re.VERBOSE | re.DOTALL,
)
# Shells differ on these: braces, `a=~`, zsh's `=program` and `**`, and `.*` matching `..`.
EXPANDS = re.compile(r"\{.*(,|\.\.)|=~|^=[^=]|\*\*|(^|/)\.[^/]*[*?]")
MOVES = re.compile(r"\b(cd|pushd|popd|eval|source)\b|^\. ")


@dataclass(frozen=True)
class Word:
    text: str  # without its quotes
    known: bool = True  # otherwise only running the shell would tell
    glob: bool = False
    from_home: bool = False  # the shell replaces its leading `~`


@dataclass(frozen=True)
class Simple:
    words: tuple[Word, ...] = ()
    assignments: tuple[str, ...] = ()  # the variables' names
    reads: tuple[Word, ...] = ()  # by redirection
    writes: tuple[Word, ...] = ()
    presumed: bool = False  # a reading of another command, which only restrictions need to see
    likely: bool = False  # of those readings, the one that is probably meant
    after_cd: bool = False  # it runs only if the last `cd` before it has succeeded


@dataclass(frozen=True)
class Script:
    commands: tuple[Simple, ...] = ()  # with those in substitutions, loops and functions
    complete: bool = False  # the shell will find no other commands in it
    plain: bool = False  # and it is nothing but those, in lists and pipelines


def parse(source: str) -> Script:
    if len(source) > LONGEST_SCRIPT:
        return Script()
    data = source.encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(data).root_node
    nodes = list(_walk(root, DEEPEST_TREE))
    complete = (
        not root.has_error
        and len(nodes) == root.descendant_count
        and not re.search(r"[\x00-\x08\x0b-\x1f]", source)
        and _only_space_between(nodes, data)
        and not any(map(_misread, nodes))
    )
    plain = complete and all(node.type in PLAIN for node in nodes if node.is_named)
    return Script(tuple(_commands(nodes)), complete, plain)


def _commands(nodes: Sequence[Node]) -> Iterator[Simple]:
    guarded = range(0)  # the bytes of what depends on the last `cd`
    for node in nodes:
        if (command := _simple(node)) is None:
            continue
        yield replace(command, after_cd=node.start_byte in guarded)
        if MOVES.search(" ".join(word.text for word in command.words)):
            is_cd = command.words[0].text == "cd"
            guarded = _depending_on(node) if is_cd else range(0)


def _depending_on(command: Node) -> range:
    """What follows it in a row of `&&`."""
    node, start = command, 0
    while parent := node.parent:
        joins = parent.type == "list" and any(child.type == "&&" for child in parent.children)
        # The grammar hangs the last command's redirection on the whole list.
        if not (joins or (start and parent.type == "redirected_statement")):
            break
        start = start or (command.end_byte if node.end_byte < parent.end_byte else 0)
        node = parent
    # Around a here-document or after a `|`, the grammar nests lists in another way than a shell.
    piped = parent and parent.type in ("pipeline", "heredoc_redirect") and node.prev_sibling
    branches = any(c.type == "heredoc_redirect" and "||" in _text(c) for c in node.children)
    return range(start, node.end_byte) if start and not (piped or branches) else range(0)


def _walk(node: Node, depth: int) -> Iterator[Node]:
    yield node
    for child in node.children if depth else ():
        yield from _walk(child, depth - 1)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _only_space_between(nodes: Sequence[Node], data: bytes) -> bool:
    """The grammar skips what a shell does not, such as a backslash that joins two half words."""
    rest = bytearray(data)
    for node in nodes:
        if not node.child_count or node.type in ("string", "heredoc_body"):
            rest[node.start_byte : node.end_byte] = b"x" * (node.end_byte - node.start_byte)
    return not re.sub(rb"[ \t]\\\n|[x \t\n]", b"", rest)


def _misread(node: Node) -> bool:
    """The places where the grammar is known to see something other than a shell does."""
    match node.type:
        case "word" | "regex" | "extglob_pattern":
            return bool(re.search(r"[\n`]|[$<>]\(", _text(node)))
        case "command_substitution":
            return _text(node).startswith("`") and bool(re.search(r"[\\`]", _text(node)[1:-1]))
        case "simple_expansion":
            return bool(re.search(r"\s", _text(node).lstrip()))
        case "variable_assignment":
            return not re.match(r"[A-Za-z_][A-Za-z0-9_]*[\[+=]", _text(node))
        case "command":
            compares = any(child.type in ("==", "=~") for child in node.children)
            return compares or _splits_a_word(node.children) or _runs_on(node)
        case "file_redirect":
            return _splits_a_word(node.children_by_field_name("destination")) or _runs_on(node)
        case "heredoc_redirect":
            return _misread_heredoc(node)
    return False


def _splits_a_word(nodes: Sequence[Node]) -> bool:
    return any(
        left.end_byte == right.start_byte and not right.type.endswith("_redirect")
        for left, right in pairwise(nodes)
    )


def _runs_on(command: Node) -> bool:
    """Whether the grammar has taken the next line for more arguments."""
    source, start = command.text or b"", command.start_byte
    gaps = (
        source[a.end_byte - start : b.start_byte - start] for a, b in pairwise(command.children)
    )
    return any(b"\n" in gap.replace(b"\\\n", b"") for gap in gaps)


def _misread_heredoc(node: Node) -> bool:
    parts = {child.type: _text(child) for child in node.children}
    start, body = parts.get("heredoc_start", ""), parts.get("heredoc_body", "")
    name = start.strip("'\"")
    lines = _text(node).split("\n")[1:]
    ends = [line.lstrip("\t") if "<<-" in parts else line for line in lines]
    ends_there = ends[-1:] == [name] and name not in ends[:-1]
    expands = name == start and re.search(r"[$`\\]", body)
    odd = not re.fullmatch(r"""(['"]?)\w+\1""", start) or node.child_by_field_name("argument")
    return bool(odd or expands or not ends_there)


def _simple(node: Node) -> Simple | None:
    if node.type == "command":
        name = node.children_by_field_name("name")
        words = [*name, *node.children_by_field_name("argument"), *_strays(node)]
        assigned = (c for c in node.children if c.type == "variable_assignment")
        return Simple(tuple(map(_word, words)), tuple(map(_assigned, assigned)))
    if node.type == "variable_assignment" and node.parent and node.parent.type != "command":
        return Simple(assignments=(_assigned(node),))
    if node.type == "file_redirect" and (target := node.child_by_field_name("destination")):
        operator = next(child.type for child in node.children if not child.is_named)
        if operator in (">&", "<&") and _text(target).isdecimal():
            return None
        files = (_word(target),)
        return Simple(reads=files) if operator == "<" else Simple(writes=files)
    return None


def _assigned(node: Node) -> str:
    return _text(node).partition("=")[0]


def _strays(command: Node) -> Iterator[Node]:
    """The arguments after a redirection, which the grammar files under that."""
    node = command
    while (parent := node.parent) and parent.end_byte == command.end_byte:
        node = parent
    redirects = list(command.children)
    if parent and parent.type == "redirected_statement":
        redirects += parent.children
    for redirect in redirects:
        for part in (redirect, *redirect.children):
            if part.type == "file_redirect":
                yield from part.children_by_field_name("destination")[1:]


def _word(node: Node) -> Word:
    source = _text(node)
    pieces = list(PIECE.finditer(source))
    text = "".join(map(_unquoted, pieces))
    bare = "".join(piece["bare"] or "" for piece in pieces)
    glob = "*" in bare or "?" in bare
    whole = "".join(piece[0] for piece in pieces) == source
    from_home = source == "~" or source.startswith("~/")
    whole = whole and (from_home or not source.startswith("~"))
    if not whole or EXPANDS.search(bare) or (glob and EXPANDS.search(text)):
        return Word(source, known=False)
    return Word(text, glob=glob, from_home=from_home)


def _unquoted(piece: re.Match[str]) -> str:
    if piece["double"] is not None:
        return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", piece["double"])
    return piece["single"] or piece["escaped"] or piece["bare"] or ""

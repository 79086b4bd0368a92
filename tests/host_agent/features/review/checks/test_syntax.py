import os

import pytest

from host_agent.features.review.checks.syntax import LARGEST, check_syntax


async def check(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return await check_syntax(folder, [name])


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.py", "x = 1\ndef f(:\n", 2),
        ("a.py", "def f():\r\nreturn 1\r\n", 2),
        ("A.PY", "a\n<<<<<<< HEAD\nb\n=======\n", 2),
        ("a.json", '/* two\nlines */ {"a": 1\n"b": 2}', 3),
        ("package.json", '{\n"a": 1,}', 2),
        ("a.toml", "a = 1\nb = \n", 2),
        ("a.sh", "#!/usr/bin/env bash\nif true; then\n  ls )\nfi\n", 3),
    ],
)
async def test_a_broken_file_is_named_with_its_line(tmp_path, name, text, line):
    seen = await check(tmp_path, name, text)
    assert [(each.file, each.line) for each in seen.findings] == [(name, line)]
    assert seen.exit_code and f"{name}:{line}" in seen.text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "type Rows[T] = list[T]\nprint(f'{a['b']}', t'{a}')\n"),
        ("a.py", "lazy import a\ndef f[T = list[int]](a): ...\ntry: ...\nexcept A, B: ...\n"),
        ("a.py", "# coding: latin-1\na = 'é'\n".encode("latin-1")),
        ("a.py", "\ufeffa = 1\r\n"),
        ("a.py", "a = " + "(" * 300 + ")" * 300),
        ("tsconfig.json", '\ufeff{ // why\r\n"a": ["//", "/*", "\\",]", /* b */ ],\r\n}'),
        ("a.json", ""),
        ("a.json", "{}".encode("utf-16")),
        ("a.json", "[" * 5000 + "]" * 5000),
        ("a.toml", "\ufeffa = {\r\n  b = 1,\r\n}\r\n"),
        ("a.sh", "for file do\n  echo $file\ndone\n"),
        ("a.sh", "if true; then\r\n  ls\r\nfi\r\n"),
        ("a.sh", "#!/bin/zsh\nfor a (b c) echo $a\n"),
        ("fixtures/a.json", "{"),
        ("a.txt", "{"),
    ],
    ids=lambda value: ascii(value[:20]),
)
async def test_what_a_project_may_well_accept_passes(tmp_path, name, text):
    assert await check(tmp_path, name, text) is None


async def test_nothing_is_run(tmp_path):
    ran = tmp_path / "ran"
    assert await check(tmp_path, "a.py", f"open({str(ran)!r}, 'w')") is None
    assert await check(tmp_path, "a.sh", f"touch {ran}\necho $(touch {ran})\nls )\n")
    assert not ran.exists()


async def test_only_small_plain_files_in_the_folder_are_read(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    (outside := tmp_path / "outside.py").write_text("def (")
    (folder / "link.py").symlink_to(outside)
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop.py").symlink_to("loop.py")
    (folder / "huge.py").write_text("def (" + " " * LARGEST)
    (folder / "folder.py").mkdir()
    os.mkfifo(folder / "pipe.py")
    others = ["deleted.py", "../outside.py", "up/outside.py", str(outside), "nul\0.py"]
    assert await check_syntax(folder, [*os.listdir(folder), *others]) is None  # noqa: PTH208

"""What is remembered of a folder never hides a change to it."""

import os

import pytest

from host_agent.harnesses.claude.definitions import nested_folders
from host_agent.system import listings
from host_agent.system.sandbox.search import search
from tests.support.waiting import until


@pytest.fixture
async def project(tmp_path, monkeypatch):
    """Older than a tick of the file system's clock."""
    monkeypatch.setattr(listings, "SETTLED_SECONDS", 0)
    (inner := tmp_path / "shop/api/v1").mkdir(parents=True)

    def has_ticked():
        (tmp_path / "clock").write_text("tick")
        return (tmp_path / "clock").stat().st_ctime > inner.stat().st_ctime

    await until("a tick", has_ticked)
    return tmp_path / "shop"


@pytest.fixture
def scanned(monkeypatch):
    scandir, folders = os.scandir, []
    monkeypatch.setattr(os, "scandir", lambda folder: folders.append(folder) or scandir(folder))
    return folders


def test_only_the_folder_that_has_changed_is_read_again(project, scanned):
    assert search([project], ()).credentials == []
    (project / "api/v1/.env").write_text("KEY=1")
    scanned.clear()
    assert search([project], ()).credentials == [project / "api/v1/.env"]
    assert scanned == [str(project / "api/v1")]


def test_a_folder_that_has_just_changed_is_always_read(project, scanned, monkeypatch):
    monkeypatch.setattr(listings, "SETTLED_SECONDS", 3600)
    search([project], ())
    search([project], ())
    assert scanned.count(str(project)) == 2


def test_a_failure_to_read_is_not_remembered(project, monkeypatch):
    def exhausted(_folder):
        raise OSError("Too many open files")

    (project / ".env").write_text("KEY=1")
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", exhausted)
        search([project], ())
    assert search([project], ()).credentials == [project / ".env"]


def test_claudes_nested_folders_follow_new_folders_and_the_ignore_file(project):
    assert list(nested_folders(project)) == []
    (project / "api/v1/.claude").mkdir()
    assert list(nested_folders(project)) == [project / "api/v1/.claude"]
    (project / ".gitignore").write_text("v1/\n")
    assert list(nested_folders(project)) == []

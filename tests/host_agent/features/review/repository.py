"""A real git repository, as its owner handles it."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import program


@dataclass
class Repository:
    folder: Path

    @classmethod
    def create(cls, folder, files):
        repository = cls(folder)
        repository.git("init", "--initial-branch=main")
        if files:
            repository.commit(files)
        return repository

    def git(self, *arguments):
        identity = "-c", "user.name=Ada", "-c", "user.email=ada@example.com"
        command = [program("git", "git"), *identity, *arguments]
        ran = subprocess.run(
            command, cwd=self.folder, env={"PATH": os.defpath}, capture_output=True
        )
        assert ran.returncode == 0, ran.stderr
        return os.fsdecode(ran.stdout).strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--message=Work")

    def files(self):
        """Each one's mode, and its bytes or where it points."""
        return {
            str(path.relative_to(self.folder)): (
                path.lstat().st_mode & 0o170100,
                path.readlink() if path.is_symlink() else path.read_bytes(),
            )
            for path in self.folder.rglob("*")
            if ".git" not in path.parts and (path.is_symlink() or path.is_file())
        }

    def state(self):
        index = (self.folder / ".git/index").read_bytes()
        return index, self.git("log", "-1", "--format=%H %D"), self.git("stash", "list")

    def worktrees(self):
        lines = self.git("worktree", "list", "--porcelain").splitlines()
        return [Repository(Path(line[9:])) for line in lines if line.startswith("worktree ")][1:]


def counts(changes):
    return {file.path: (file.added, file.removed) for file in changes.files}

import os
from types import SimpleNamespace

from host_agent.features.files.attachments import Attachments


def test_an_old_upload_goes_unless_it_was_edited_since(tmp_path):
    uploads = tmp_path / ".orcalink/uploads"
    for name in ("edited", "untouched"):
        (uploads / name).mkdir(parents=True)
        (uploads / name / "notes.txt").write_text("x")
        os.utime(uploads / name, (0, 0))
    os.utime(uploads / "untouched/notes.txt", (0, 0))
    Attachments(None, SimpleNamespace(session=SimpleNamespace(folder=tmp_path)))._save("new", ())
    assert sorted(each.name for each in uploads.iterdir()) == ["edited", "new"]

"""Credentials, as people paste them."""

from importlib.metadata import entry_points

import pytest
from pydantic import ValidationError

from tests.support.platforms.contract import needs


def read(platform, change):
    table = {k: v if k == "api_base" else change(v) for k, v in platform.settings().items()}
    return entry_points(group="orcalink.channels")[platform.kind].load().settings(**table)


@needs("servers")
def test_stray_spaces_quotes_and_full_width_marks_are_forgiven(platform):
    pasted = read(platform, lambda text: f"\u3000“{text.replace(':', '：')}” \r\n")
    assert pasted == read(platform, str)


@needs("servers")
def test_what_is_no_credential_is_refused_without_being_shown(platform):
    with pytest.raises(ValidationError, match="paste") as refused:
        read(platform, lambda _: "my token is hunter2")
    assert "hunter2" not in str(refused.value)

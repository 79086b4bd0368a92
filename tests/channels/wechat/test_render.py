import pytest

from tests.support.platforms.wechat_rules import RefusalError, read_text


def test_the_stand_in_refuses_what_wechat_would_not_show():
    for markdown in ("😀" * 2001, "![a](b)", "List<T>"):
        with pytest.raises(RefusalError):
            read_text(markdown)

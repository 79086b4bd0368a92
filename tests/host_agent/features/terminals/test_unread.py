from host_agent.features.terminals.unread import KEPT, Unread

PRINTED = (
    "\x1b]0;title\x07\x1b[?2004h\x1b[1;32m就绪\x1b(B\x1b[0m\r\n"
    "\x1b]8;;http://localhost\x1b\\link\x1b]8;;\x1b\\\a\r\n"
)


def test_text_is_the_same_wherever_a_read_cuts_it():
    data = PRINTED.encode()
    for cut in range(len(data)):
        unread = Unread()
        unread.add(data[:cut])
        first = unread.text
        unread.clear()
        unread.add(data[cut:])
        assert first + unread.text == "就绪\nlink\n"


def test_what_was_drawn_over_shows_as_it_ended():
    unread = Unread()
    unread.add(b"10%\r\x1b[K100%\r\nwait |\b/\b-\bdone")
    assert unread.text == "100%\nwait done"


def test_only_the_latest_output_is_kept():
    unread = Unread()
    unread.add(b"a" * KEPT + b"z")
    assert unread.overflowed and len(unread.text) == KEPT and unread.text.endswith("z")

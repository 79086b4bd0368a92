from channels.bounded import keep


def test_the_entry_kept_longest_ago_is_forgotten():
    memory = {}
    for value, key in enumerate("abac"):
        keep(memory, key, value, 2)
    assert memory == {"a": 2, "c": 3}

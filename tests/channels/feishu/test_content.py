import json

from channels.feishu.content import read_content


def test_struck_out_words_do_not_read_as_an_instruction():
    line = [
        {"tag": "text", "text": "drop the table", "style": ["bold", "lineThrough"]},
        {"tag": "text", "text": " back it up", "style": ["bold"]},
    ]
    content = read_content("m", "post", json.dumps({"content": [line]}), {})
    assert content.text == "~~drop the table~~ back it up"

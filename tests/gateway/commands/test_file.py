"""`/file`: its question about a credential file, and its picker."""

from host_agent.api.files import Fetched, FetchPath


async def test_a_group_is_asked_first_and_the_file_can_go_to_the_asker_alone(chat, host):
    host.replies[FetchPath] = Fetched(path=".env", secret=True)
    await chat.say("/file notes", group="team")
    question = await chat.sees("Everyone in this chat")
    asked = await host.gets(FetchPath)
    assert ".env" in question.text and not asked.confirmed
    host.replies[FetchPath] = Fetched(path=".env", names=("answered",))
    await chat.press(question, "Send only to me")
    sent = await host.gets(FetchPath)
    assert (sent.path, sent.confirmed, sent.session) == (".env", True, asked.session)
    assert (await chat.button("answered")).to.chat != question.to.chat


async def test_several_spellings_give_a_picker_whose_choice_confirms_nothing(chat, host):
    host.replies[FetchPath] = Fetched(path="a.ENV", matches=("A.env", "a.env"))
    await chat.say("/file a.ENV")
    await host.gets(FetchPath)
    await chat.press(await chat.button("A.env"), "A.env")
    chosen = await host.gets(FetchPath)
    assert (chosen.path, chosen.confirmed) == ("A.env", False)

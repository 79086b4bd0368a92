from host_agent.api.events import ApprovalAsked
from host_agent.api.invokes import Decide
from host_agent.api.values import Action, Quorum


async def ask(office, *lines):
    action = Action(kind="trust", tool="Claude Code", target="shop", detail="\n".join(lines))
    asked = ApprovalAsked(request="r", action=action, seconds=60, quorums=(Quorum(among=("ada",)),))
    await office.host.write(await office.running(), asked)
    return await office.chat.sees("Trust shop?")


async def test_the_card_lists_the_items_by_kind(office, chat, host):
    card = await ask(office, "env: DB", "hook: Stop: lint", "server: db: npx db")
    order = ["Hooks", "Stop: lint", "MCP servers", "db: npx db", "Environment variables", "DB"]
    places = [card.text.index(each) for each in order]
    assert places == sorted(places) and "Plugins" not in card.text
    assert [button.label for row in card.card.buttons for button in row] == ["Allow", "Deny"]
    assert "Waiting for ada" not in card.text
    await chat.press(card, "Allow")
    assert (await host.gets(Decide)).verdict == "allow"


async def test_many_allow_rules_crowd_no_hook_off_the_card(office):
    card = await ask(office, *(f"allow: Bash(make {n})" for n in range(300)), "hook: Stop: lint")
    assert "Stop: lint" in card.text and "trust.txt" in card.text and "make 99" not in card.text

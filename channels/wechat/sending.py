"""Sends to a person, within what their latest message allows."""

from dataclasses import dataclass

from cards.card import Card
from cards.text import card_text, printable
from channels.protocol import HeldError, Inlet, Upload
from channels.wechat.api import Api
from channels.wechat.budget import Budget, Context, Purpose, context_note
from channels.wechat.media import upload_item
from channels.wechat.messages import Quotable, kept
from channels.wechat.render import render, write_again
from channels.wechat.wire import FINISHED, FROM_BOT, TEXT_ITEM, Config, Reply, Sent


@dataclass(frozen=True)
class Recipient:
    """One person, as reachable since their latest message."""

    api: Api
    inlet: Inlet
    user: str
    token: str
    budget: Budget

    @classmethod
    async def of(cls, api: Api, inlet: Inlet, user: str) -> "Recipient":
        if not (latest := await inlet.note(context_note(user))):
            raise HeldError("WeChat lets a bot write only to someone who has written to it.")
        context = Context.model_validate_json(latest)
        budget = Budget(message=context.message)
        if stored := await inlet.note(_budget_note(user)):
            last = Budget.model_validate_json(stored)
            budget = last if last.message == context.message else budget
        return cls(api, inlet, user, context.token, budget)

    async def send(self, card: Card, key: str) -> str:
        await self._require_room(card.kind, key)
        last = self.budget.may_be_last(card.kind)
        item = _text_item(render(card, last=last))
        return await self._post(item, key, card_text(card), telling=last)

    async def send_file(self, cdn: str, upload: Upload, key: str) -> str:
        await self._require_room("file", key)
        item = await upload_item(self.api, cdn, self.user, upload)
        return await self._post(item, key, f"[{printable(upload.name)}]", telling=False)

    async def show_typing(self, ticket: str | None) -> str:
        """Returns the ticket that it took, which serves for the next time too."""
        who = {"ilink_user_id": self.user}
        if not ticket:
            config = await self.api.post("getconfig", who | {"context_token": self.token}, Config)
            ticket = config.typing_ticket
        await self.api.post("sendtyping", {**who, "typing_ticket": ticket, "status": 1}, Reply)
        return ticket

    async def _require_room(self, purpose: Purpose, key: str) -> None:
        if self.budget.allows(purpose):
            return
        if not self.budget.told:  # the last send of this kind was a file, or of another kind
            hint, name = write_again(), f"{key}-{self.budget.message}"
            await self._post(_text_item(hint), name, hint, telling=True)
        raise HeldError("The remaining sends are kept for approvals and the result.")

    async def _post(self, item: dict[str, object], key: str, text: str, *, telling: bool) -> str:
        message = {
            "from_user_id": "",
            "to_user_id": self.user,
            "client_id": key,
            "message_type": FROM_BOT,
            "message_state": FINISHED,
            "item_list": [item],
            "context_token": self.token,
        }
        name = (await self.api.post("sendmessage", {"msg": message}, Sent)).message_id or key
        budget = {_budget_note(self.user): self.budget.spend(telling=telling).model_dump_json()}
        await self.inlet.accept(notes=budget | kept(name, Quotable(text, from_bot=True)))
        return name


def _budget_note(user: str) -> str:
    return f"budget:{user}"


def _text_item(text: str) -> dict[str, object]:
    return {"type": TEXT_ITEM, "text_item": {"text": text}}

"""What the bot does with each thing that Slack sends: store it, and only then acknowledge."""

import asyncio
import json
import logging
import re
import time
from collections import deque
from contextlib import suppress

from pydantic import ValidationError
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from cards.wording import Words, language_of
from channels.protocol import Address, ChannelError, Inbound, Inlet, Message, Press, RejectedError
from channels.slack import events, render
from channels.slack.api import Api
from channels.slack.directory import Directory
from channels.slack.home import Home
from channels.slack.mrkdwn import spoken
from channels.slack.payloads import Command, Event, File, History, Identity, Json, Preview, Tap

log = logging.getLogger(__name__)

ANY = re.compile("")


class Listeners:
    def __init__(
        self, api: Api, directory: Directory, inlet: Inlet, home: Home, me: Identity, hurry: float
    ) -> None:
        self._api = api
        self._directory = directory
        self._inlet = inlet
        self._home = home
        self._me = me
        self._hurry = hurry
        self._stored: deque[tuple[str, Inbound]] = deque(maxlen=20)

    def app(self) -> AsyncApp:
        async def authorize() -> AuthorizeResult:  # spares Bolt a call to Slack of its own
            return AuthorizeResult(enterprise_id=None, team_id=None)

        app = AsyncApp(
            name="orcalink",
            logger=self._api.client.logger,
            client=self._api.client,
            authorize=authorize,
            process_before_response=True,  # otherwise Bolt acknowledges events before storing them
            request_verification_enabled=False,  # only webhooks are signed
            ignoring_self_events_enabled=False,
        )
        app.event(ANY)(self._event)
        app.action(ANY)(self._tap)
        app.view(render.ANSWER)(self._answer)
        app.command(ANY)(self._command)  # a workspace's second bot needs another name for it
        return app

    async def _event(self, event: Json) -> None:
        match event:
            case {"type": "app_home_opened", "tab": "home", "user": str(user)}:
                self._home.watch(user)
            case {"type": "message" | "app_mention"}:
                try:
                    await self._message(Event.read(event))
                except ValidationError as failure:  # it would be no more readable the next time
                    where = [error["loc"] for error in failure.errors()]
                    log.warning("Skipping message %s: cannot read %s", event.get("ts"), where)

    async def _message(self, event: Event) -> None:
        if not (post := events.subject(event, self._me)):
            return
        people, _ = await asyncio.gather(
            self._directory.people(events.involved(post), self._hurry),
            asyncio.gather(*map(self._complete_transcript, event.files)),
        )
        inbound = events.read_event(event, post, self._me, people)
        # Slack tells of a mention in two kinds of event. The second is not worth a commit.
        twin = "message" if event.type == "app_mention" else "app_mention"
        if inbound and (twin, inbound) not in self._stored:
            await self._inlet.accept(inbound)
            self._stored.append((event.type, inbound))

    async def _complete_transcript(self, file: File) -> None:
        """An event holds only the start of a long one. Failing this, the gateway transcribes."""
        if file.subtype == "slack_audio" and file.transcription.preview.has_more and file.vtt:
            with suppress(ChannelError, TimeoutError):
                async with asyncio.timeout(self._hurry):
                    captions = b"".join([c async for c in self._api.fetch(file.vtt)])
                file.transcription.preview = Preview(
                    content=spoken(captions.decode(errors="replace"))
                )

    async def _tap(self, body: Json, ack: AsyncAck) -> None:
        tap = Tap.model_validate(body)
        user, action = tap.user.id, tap.actions[0]
        address = Address(tap.channel.id if tap.channel else user, tap.message.thread_ts)
        button, _, question = action.value.partition(" ")
        if question:
            memo = json.dumps([button, address.chat, address.thread])
            view = render.dialog(action.text.get("text", ""), question, memo, self._words(user))
            try:
                async with self._api.call(2.5 * self._hurry) as slack:
                    await slack.views_open(trigger_id=tap.trigger_id, view=view)
            except ChannelError as failure:
                log.warning("A dialog did not open. %s", failure)
                return  # unacknowledged, so Slack marks the button as having failed
        else:
            sender = self._directory.known(user)
            await self._inlet.accept(Press(tap.trigger_id, address, sender, button))
        if not tap.channel:
            self._home.watch(user)
        await ack()

    async def _answer(self, body: Json, view: Json, ack: AsyncAck) -> None:
        button, chat, thread = json.loads(view["private_metadata"])
        text = view["state"]["values"][render.ANSWER][render.ANSWER]["value"] or ""
        sender = self._directory.known(body["user"]["id"])
        await self._inlet.accept(Press(view["id"], Address(chat, thread), sender, button, text))
        await ack()

    async def _command(self, body: Json, ack: AsyncAck) -> None:
        command = Command.model_validate(body)
        user = command.user_id
        chat, _ = await asyncio.gather(
            self._answerable(command), self._directory.people([user], self._hurry)
        )
        text = events.command_text(command.text, {entry.command for entry in self._inlet.menu})
        direct = chat == user or events.is_direct(chat)
        sender = self._directory.known(user)
        await self._inlet.accept(
            Message(command.trigger_id, Address(chat), sender, text, direct, sent_at=time.time())
        )
        if chat == command.channel_id:
            await ack({"response_type": "in_channel"})  # shows what was typed, above its answer
        else:
            await ack({"text": self._words(user)("slack.answered_directly")})

    async def _answerable(self, command: Command) -> str:
        """A slash command works anywhere, but the bot can write only where it is a member."""
        try:
            await self._api.read(
                "conversations.history", History, self._hurry, channel=command.channel_id, limit=1
            )
        except RejectedError:
            with suppress(ChannelError):
                return await self._directory.conversation(command.user_id, self._hurry)
            return command.user_id
        except ChannelError as failure:
            log.warning("Cannot tell whether the bot is in %s. %s", command.channel_id, failure)
        return command.channel_id

    def _words(self, user: str) -> Words:
        return Words(language_of(self._directory.known(user).language))

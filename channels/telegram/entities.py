"""A message's text as its sender meant it: Telegram's apps turn typed markup into entities."""

import re

from telegram import Message, MessageEntity, User

from cards.text import fence_for

ONLY_A_COMMAND = re.compile(r"[/!]\w+(@\w+)?")


def mentions(message: Message, me: User) -> bool:
    return any(_is_mention(entity, text, me) for entity, text in _entities(message).items())


def written(message: Message, me: User | None = None) -> str:
    """The text with code, strikes and hidden links spelled out, less mentions of `me`."""
    units = (message.text or message.caption or "").encode("utf-16-le")  # what offsets count

    def between(start: int, end: int | None = None) -> str:
        return units[2 * start : None if end is None else 2 * end].decode("utf-16-le")

    text, done = "", 0
    for entity, inner in sorted(_entities(message).items(), key=lambda pair: pair[0].offset):
        if entity.offset < done:
            continue
        before, end = text + between(done, entity.offset), entity.offset + entity.length
        if me and _is_mention(entity, inner, me):
            text, done = before, end + between(end).startswith(" ")
        elif spelled := _spell(entity, inner, before.strip(), between(end).strip()):
            text, done = before + spelled, end
    return (text + between(done)).strip()


def _entities(message: Message) -> dict[MessageEntity, str]:
    return message.parse_entities() or message.parse_caption_entities()


def _is_mention(entity: MessageEntity, text: str, me: User) -> bool:
    if entity.type == MessageEntity.MENTION:
        return text.lower() == f"@{me.username}".lower()
    return entity.user is not None and entity.user.id == me.id


def _spell(entity: MessageEntity, text: str, before: str, after: str) -> str | None:
    match entity.type:
        case MessageEntity.TEXT_LINK:
            return f"{text} ({entity.url})"
        case MessageEntity.STRIKETHROUGH:
            return f"~~{text}~~"
        case MessageEntity.CODE | MessageEntity.PRE if _is_command(text, before, after):
            return None
        case MessageEntity.CODE:
            return f"`` {text} ``" if "`" in text else f"`{text}`"
        case MessageEntity.PRE:
            fence = fence_for(text, 3)
            return f"\n{fence}{entity.language or ''}\n{text}\n{fence}\n"
        case _:
            return None


def _is_command(code: str, before: str, after: str) -> bool:
    """A command pasted from a card, or all of one's arguments: backticks would change either."""
    if before:
        return not after and bool(ONLY_A_COMMAND.fullmatch(before))
    return bool(ONLY_A_COMMAND.fullmatch(code.partition(" ")[0]))

"""`/lang`."""

from dataclasses import replace

from cards.tree import plain
from cards.wording import LANGUAGES, Language
from gateway import typed
from gateway.calls import Call, command
from gateway.store.tables import people
from gateway.views.phrases import picker, shorten

NAMES: dict[Language, tuple[str, ...]] = {
    "en": ("en", "english", "英文", "英语"),
    "zh": ("zh", "cn", "chinese", "中文", "汉语"),
}


@command("lang", "session", role="viewer")
def lang(call: Call, wanted: str) -> None:
    name = typed.word(wanted).replace("_", "-").partition("-")[0]
    if language := next((code for code, names in NAMES.items() if name in names), None):
        person = people.save(call.tx, replace(call.person, language=language))
        replace(call, person=person).say("session.language_set")
    else:
        title = call.words("session.pick_language")
        why = (plain(call.words("session.no_language", name=shorten(wanted))),) if wanted else ()
        call.reply(picker(title, "lang", LANGUAGES.items(), call.words.language, why))

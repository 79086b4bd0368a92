"""Asks an ACP agent's form as questions, one for each field."""

from collections.abc import Mapping, Sequence

from acp import schema

from host_agent.api.values import Choice, Question
from host_agent.harnesses.protocol import NO, YES, Denial, Turn

Value = str | int | float | bool | list[str]


async def fill(message: str, form: schema.ElicitationSchema, turn: Turn) -> dict[str, Value] | None:
    """The value of each field, or None to decline the form."""
    fields = form.properties or {}
    questions = [_question(message, name, field) for name, field in fields.items()]
    confirmation = Question(text=message, choices=(Choice(label=YES), Choice(label=NO)))
    answers = await turn.question(questions or [confirmation])
    if isinstance(answers, Denial):
        return None
    if not fields:
        return {} if answers == ((YES,),) else None
    pairs = zip(fields.items(), answers, strict=True)
    try:
        return {name: _value(field, answer) for (name, field), answer in pairs}
    except ValueError:  # words, where it wants a number
        return None


def _question(message: str, name: str, field: object) -> Question:
    about = getattr(field, "description", None) or getattr(field, "title", None) or name
    return Question(
        text=message if about in message else f"{message}\n{about}",
        choices=tuple(Choice(label=label) for label in _choices(field)),
        multiple=isinstance(field, schema.ElicitationMultiSelectPropertySchema),
    )


def _choices(field: object) -> Mapping[str, str]:
    """Their values, by label."""
    match field:
        case schema.ElicitationBooleanPropertySchema():
            return {YES: YES, NO: NO}
        case schema.ElicitationMultiSelectPropertySchema(items=items):
            return _choices(items)
    titled = getattr(field, "one_of", None) or getattr(field, "any_of", None) or ()
    plain = getattr(field, "enum", None) or ()
    return {each.title: each.const for each in titled} | {each: each for each in plain}


def _value(field: object, answer: Sequence[str]) -> Value:
    values = [_choices(field).get(label, label) for label in answer]
    match field:
        case schema.ElicitationMultiSelectPropertySchema():
            return values
        case schema.ElicitationBooleanPropertySchema():
            return values == [YES]
        case schema.ElicitationIntegerPropertySchema():
            return int("".join(values))
        case schema.ElicitationNumberPropertySchema():
            return float("".join(values))
    return ", ".join(values)

"""The frames that WeCom sends, as far as they are read."""

from typing import Any

from pydantic import BaseModel, Field


class Headers(BaseModel):
    req_id: str = ""


class Frame(BaseModel):
    cmd: str = ""  # empty in the answer to a call
    headers: Headers = Headers()
    body: dict[str, Any] | None = None
    errcode: int = 0


class Text(BaseModel):
    content: str = ""


class Media(BaseModel):
    url: str
    aeskey: str = ""


class Mixed(BaseModel):
    msg_item: list["Content"] = []


class Content(BaseModel):
    text: Text | None = None
    voice: Text | None = None  # already transcribed
    image: Media | None = None
    file: Media | None = None
    video: Media | None = None
    mixed: Mixed = Field(default_factory=lambda: Mixed())


class Click(BaseModel):
    event_key: str = ""
    task_id: str = ""


class Event(Click):
    """Tencent's types put a click's fields here; the service is reported to nest them."""

    eventtype: str = ""
    template_card_event: Click | None = None


class Person(BaseModel):
    userid: str = ""


class Callback(Content):
    msgid: str = ""
    chatid: str = ""  # of a group
    chattype: str = ""
    sender: Person = Field(Person(), alias="from")
    create_time: float = 0
    quote: Content | None = None
    event: Event | None = None

    @property
    def direct(self) -> bool:
        return self.chattype == "single" or not self.chatid

    @property
    def chat(self) -> str:
        return self.sender.userid if self.direct else self.chatid

"""The frames that WeCom sends, as far as they are read."""

from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field

from channels.content import or_else

OR_NONE = or_else(lambda: None)
OR_UNKNOWN = or_else(lambda: Content())


class Frame(BaseModel):
    cmd: str = ""  # empty in the answer to a call
    request: str = Field(default="", validation_alias=AliasPath("headers", "req_id"))
    body: dict[str, Any] | None = None
    errcode: int = 0


class Text(BaseModel):
    content: str = ""


class Media(BaseModel):
    url: str
    aeskey: str = ""


class Content(BaseModel):
    msgtype: Annotated[str, or_else(str)] = ""
    text: Annotated[Text | None, OR_NONE] = None
    voice: Annotated[Text | None, OR_NONE] = None  # already transcribed
    image: Annotated[Media | None, OR_NONE] = None
    file: Annotated[Media | None, OR_NONE] = None
    video: Annotated[Media | None, OR_NONE] = None
    parts: Annotated[list[Annotated["Content", OR_UNKNOWN]], or_else(list)] = Field(
        default=[], validation_alias=AliasPath("mixed", "msg_item")
    )


class Click(BaseModel):
    event_key: str = ""
    task_id: str = ""


class Event(Click):
    """An event. Tencent's types put a click's fields here; the service may nest them."""

    eventtype: str = ""
    template_card_event: Click | None = None


class Callback(Content):
    msgid: str = ""
    chatid: str = ""  # of a group
    chattype: str = ""
    sender: str = Field(default="", validation_alias=AliasPath("from", "userid"))
    create_time: float = 0
    quote: Annotated[Content | None, OR_UNKNOWN] = None
    event: Event | None = None

    @property
    def direct(self) -> bool:
        return self.chattype == "single" or not self.chatid

    @property
    def chat(self) -> str:
        return self.sender if self.direct else self.chatid

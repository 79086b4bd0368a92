"""The parts of Slack's payloads that the channel reads."""

from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

Json = dict[str, Any]  # Block Kit, in either direction


class Identity(BaseModel):
    user_id: str
    bot_id: str = ""


class Named(BaseModel):
    id: str = ""
    name: str = ""


class Profile(BaseModel):
    display_name: str | None = None
    real_name: str | None = None


class User(Named):
    locale: str = ""
    profile: Profile = Profile()


class Preview(BaseModel):
    content: str = ""
    has_more: bool = False


class Transcription(BaseModel):
    status: str = ""
    preview: Preview = Preview()


class File(BaseModel):
    id: str
    name: str | None = None
    mimetype: str = ""
    size: int | None = None
    subtype: str = ""
    mode: str = ""
    is_external: bool = False
    url_private: str = ""
    transcription: Transcription = Transcription()
    vtt: str = ""  # the address of the whole transcript


class Shared(BaseModel):
    """One of a message's `attachments`: a shared message, a pasted table or a link's preview."""

    is_share: bool = False
    is_msg_unfurl: bool = False
    author_id: str = ""
    author_name: str = ""
    ts: str | float = ""  # of the shared message
    channel_id: str = ""
    from_url: str = ""  # of a preview
    app_unfurl_url: str = ""
    pretext: str = ""
    title: str = ""
    text: str = ""
    fields: list[Json] = []
    image_url: str = ""
    attachments: list["Shared"] = []  # of the shared message
    blocks: list[Json] = []
    message_blocks: list[Json] = []
    files: list[File] = []


class Post(BaseModel):
    """A message, alone or as an event."""

    ts: str = ""
    thread_ts: str = ""
    subtype: str | None = None
    user: str | None = None
    bot_id: str | None = None
    bot_profile: Named | None = None
    username: str = ""
    text: str = ""
    blocks: list[Json] | None = None
    files: list[File] = []
    attachments: list[Shared] = []


class Event(Post):
    type: str
    channel: str
    message: Post | None = None
    previous_message: Post | None = None
    malformed: bool = False  # not Slack's: some of the event's fields had to be left out

    @classmethod
    def read(cls, event: Json) -> "Event":
        try:
            return cls.model_validate(event)
        except ValidationError as failure:
            odd = {error["loc"][0] for error in failure.errors()}
            if not odd <= {"text", "blocks", "files", "attachments"}:
                raise
            rest = {name: value for name, value in event.items() if name not in odd}
            return cls.model_validate(rest | {"malformed": True})


class UserInfo(BaseModel):
    user: User


class FileInfo(BaseModel):
    file: File


class History(BaseModel):
    messages: list[Post]
    cursor: str = Field(default="", validation_alias=AliasPath("response_metadata", "next_cursor"))


class Action(BaseModel):
    value: str = ""
    text: Json = {}


class Tap(BaseModel):
    user: Named
    trigger_id: str
    channel: Named | None = None  # none on the App Home
    message: Post = Post()
    actions: list[Action] = Field(min_length=1)


class Command(BaseModel):
    user_id: str
    channel_id: str
    trigger_id: str
    text: str = ""


class Envelope(BaseModel):
    type: str
    envelope_id: str = ""
    payload: Json = {}
    reason: str = ""  # of a `disconnect`
    num_connections: int = 1  # in a `hello`

"""What iLink answers, as far as it is read. The server leaves out whatever is empty."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict

from channels.content import or_else

FROM_PERSON, FROM_BOT = 1, 2
FINISHED = 2
TEXT_ITEM, IMAGE_ITEM, FILE_ITEM = 1, 2, 4


class Wire(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)  # ids come as either


class Media(Wire):
    encrypt_query_param: str = ""
    full_url: str = ""
    aes_key: str = ""


class Content(Wire):
    """The fields of every kind of item."""

    text: str = ""  # of a voice note, its transcript
    media: Media = Media()
    aeskey: str = ""  # an image's, in hex
    file_name: str = ""
    len: int | None = None
    video_size: int | None = None


class Reference(Wire):
    svr_id: str = ""
    title: str = ""
    message_item: "Item | None" = None


class Item(Wire):
    msg_id: str = ""
    ref_msg: Annotated[Reference | None, or_else(lambda: Reference())] = None
    text_item: Content | None = None
    image_item: Content | None = None
    voice_item: Content | None = None
    file_item: Content | None = None
    video_item: Content | None = None


class Incoming(Wire):
    message_id: str = ""
    from_user_id: str
    message_type: int = FROM_PERSON
    create_time_ms: Annotated[int, or_else(int)] = 0
    context_token: str = ""
    item_list: Annotated[tuple[Annotated[Item, or_else(Item)], ...], or_else(tuple)] = ()


class Reply(Wire):
    ret: int = 0
    errcode: int = 0


class Updates(Reply):
    msgs: list[Any] | None = None  # read one by one, so that an odd one spoils no others
    get_updates_buf: str = ""
    longpolling_timeout_ms: int = 0


class Sent(Reply):
    message_id: str = ""


class Config(Reply):
    typing_ticket: str = ""


class UploadTarget(Reply):
    upload_full_url: str = ""
    upload_param: str = ""


class QrCode(Reply):
    qrcode: str = ""
    qrcode_img_content: str = ""  # the address that the code shows


class QrStatus(Reply):
    status: str = "wait"
    redirect_host: str = ""
    bot_token: str = ""
    baseurl: str = ""
    ilink_user_id: str = ""

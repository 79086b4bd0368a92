"""Every table of the gateway. A change here needs a revision in `migrations/`."""

from typing import Any

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

from cards.card import Card
from channels.protocol import Message
from gateway.features.desktop.viewing import Viewing
from gateway.features.schedules.job import Job, Miss, Task
from gateway.features.schedules.timing import Timing
from gateway.model import (
    AccessRequest,
    Account,
    Activity,
    AuditEntry,
    Conversation,
    Host,
    LinkCode,
    OpenInvite,
    Person,
    Place,
    Request,
    Session,
    Turn,
)
from gateway.store.records import Json, Records
from gateway.store.rows import (
    Bundle,
    ChatMessage,
    Copy,
    DesiredCard,
    Document,
    Draft,
    Form,
    Note,
    QueuedOrder,
    Seen,
    Shown,
    StoredButton,
    Summary,
)
from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestSettled
from host_agent.api.values import File, Setup, Workstation

metadata = MetaData()
PLACE = Json(Place)


def _table(name: str, /, *indexes: str, **columns: Any) -> Table:
    """Each index is the names of its columns, with spaces between."""
    return Table(
        name,
        metadata,
        Column("id", Text, primary_key=True),
        *(Column(column, kind) for column, kind in columns.items()),
        *(Index("_".join([name, "by", *index.split()]), *index.split()) for index in indexes),
    )


notes = Records(Note, _table("notes", value=Text))
inbox = Records(Seen, _table("inbox", "at", at=Double))
codes = Records(Seen, _table("codes", at=Double))
people = Records(
    Person,
    _table(
        "people",
        role=Text,
        language=Text,
        home=PLACE,
        configured=Text,
        removed=Boolean,
        timezone=Text,
        unconfirmed=Boolean,
    ),
)
accounts = Records(Account, _table("accounts", person=Text))
link_codes = Records(LinkCode, _table("link_codes", person=Text, expires_at=Double))
access_requests = Records(
    AccessRequest,
    _table("knocks", name=Text, place=PLACE, language=Text, at=Double, answered=Boolean),
)
audit = Records(
    AuditEntry,
    _table(
        "audit",
        "position",
        "at",
        position=Integer,
        at=Double,
        person=Text,
        action=Text,
        where=Text,
        host=Text,
        project=Text,
        detail=Text,
    ),
)
conversations = Records(Conversation, _table("conversations", "session", session=Text))
invites = Records(
    OpenInvite, _table("invites", ticket_hash=Text, owner=Text, expires_at=Double, place=PLACE)
)
hosts = Records(
    Host,
    _table(
        "hosts",
        name=Text,
        owner=Text,
        certificate=Text,
        credential_hash=Text,
        paired_at=Double,
        local=Boolean,
        revoked=Boolean,
        online=Boolean,
        offer=Json(Workstation),
        offer_at=Integer,
        outdated=Text,
        epochs=Text,
        cursor=Integer,
        unconfirmed=Boolean,
    ),
)
sessions = Records(
    Session,
    _table(
        "sessions",
        "person used_at",
        "chat_id used_at",
        "parent",
        "terminals",
        "used_at",
        host=Text,
        person=Text,
        place=PLACE,
        used_at=Double,
        chat_id=Text,
        title=Text,
        setup=Json(Setup),
        chosen=Json(Setup),
        folder=Text,
        terminal_command=Text,
        commands=Json(tuple[str, ...]),
        terminals=Json(tuple[str, ...]),
        quiet=Boolean,
        parent=Text,
        label=Text,
    ),
)
turns = Records(
    Turn,
    _table(
        "turns",
        "phase",
        "origin",
        "session phase",
        "created_at",
        session=Text,
        host=Text,
        person=Text,
        place=PLACE,
        created_at=Double,
        text=Text,
        origin=Text,
        shell=Boolean,
        phase=Text,
        started_at=Double,
        activity=Json(Activity),
        job=Text,
        silent=Boolean,
        burst=Text,
    ),
)
requests = Records(
    Request,
    _table(
        "requests",
        "turn",
        turn=Text,
        remote_id=Text,
        asked=Json(ApprovalAsked | QuestionsAsked),
        answers=Json(tuple[tuple[str, ...], ...]),
        ticked=Json(tuple[int, ...]),
        settled=Json(RequestSettled),
        given=Json(tuple[tuple[str, ...], ...]),
        decided_in=Json(tuple[tuple[str, Place], ...]),
        copies=Json(tuple[tuple[str, Place], ...]),
        in_doubt=Boolean,
    ),
)
outbox = Records(
    QueuedOrder,
    _table(
        "outbox",
        "lane position",
        position=Integer,
        host=Text,
        person=Text,
        queue=Text,
        name=Text,
        body=Text,
        place=PLACE,
        state=Text,
        created_at=Double,
    ),
)
drafts = Records(
    Draft,
    _table(
        "drafts",
        messages=Json(tuple[Message, ...]),
        wants_history=Boolean,
        due_at=Double,
    ),
)
desired_cards = Records(
    DesiredCard,
    _table(
        "postings",
        "position",
        "state channel chat",
        "channel chat position",
        "fetch_from",
        "changed_at",
        position=Integer,
        channel=Text,
        chat=Text,
        place=PLACE,
        language=Text,
        card=Json(Card),
        revision=Integer,
        rank=Integer,
        document=Json(Document),
        file=Json(File),
        fetch_from=Text,
        state=Text,
        retired=Boolean,
        not_before=Double,
        changed_at=Double,
        forms=Json(tuple[Form, ...]),
        shown=Json(tuple[Shown, ...]),
        status_shown=Text,
        session=Text,
    ),
)
messages = Records(
    ChatMessage,
    _table(
        "messages",
        "position",
        "at",
        position=Integer,
        at=Double,
        session=Text,
        desired_card=Text,
        turn=Text,
    ),
)
bundles = Records(
    Bundle,
    _table(
        "bundles",
        "due_at",
        person=Text,
        place=PLACE,
        message=Json(Message),
        pieces=Json(tuple[str, ...]),
        arrived_at=Double,
        due_at=Double,
        turn=Text,
    ),
)
summaries = Records(
    Summary,
    _table("summaries", desired_card=Text, prompts=Json(tuple[str, ...]), count=Integer, at=Double),
)
viewings = Records(
    Viewing,
    _table(
        "viewings",
        "pass_hash",
        host=Text,
        remote_id=Text,
        person=Text,
        place=PLACE,
        seconds=Double,
        expires_at=Double,
        state=Text,
        pass_hash=Text,
        why=Text,
    ),
)
jobs = Records(
    Job,
    _table(
        "jobs",
        "state due_at",
        person=Text,
        place=PLACE,
        host=Text,
        session=Text,
        timing=Json(Timing),
        task=Json(Task),
        created_at=Double,
        state=Text,
        why=Text,
        due_at=Double,
        reckoned_at=Double,
        missed=Json(Miss),
        accounts=Json(tuple[str, ...]),
    ),
)
stored_buttons = Records(
    StoredButton,
    _table("meanings", "posting", desired_card=Text, command=Text, session=Text, person=Text),
)
copies = Records(Copy, _table("copies", at=Double, data=LargeBinary))

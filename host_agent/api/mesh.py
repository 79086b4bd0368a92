"""How workstations are introduced, and how one uses a model server of another."""

from typing import Annotated, Literal

from pydantic import Field

from host_agent.api.invokes import Invoke
from host_agent.api.values import PeerName, Wire

# Anthropic's Messages, and OpenAI's Responses and Chat Completions.
Api = Literal["messages", "responses", "chat"]


class Nothing(Wire):
    """The reply that only confirms."""


class Contact(PeerName):
    certificate: str
    online: bool


class Introduce(Invoke[Nothing]):
    """From the gateway: all the workstations that name this one, and that this one names."""

    name = "mesh.introduce"

    contacts: tuple[Contact, ...]


class Service(Wire):
    name: str
    apis: tuple[str, ...]


class Services(Wire):
    services: tuple[Service, ...]


class ListServices(Invoke[Services]):
    """Asks which model servers are offered to the caller."""

    name = "service.list"


class ModelNames(Wire):
    models: tuple[str, ...]


class ListServiceModels(Invoke[ModelNames]):
    name = "service.models"

    service: str


class ResponseHead(Wire):
    status: Annotated[int, Field(ge=200, le=599)]
    headers: dict[str, str]


class CallService(Invoke[ResponseHead]):
    """A POST. The caller picks `call`, so that it can cancel before there is a reply."""

    name = "service.call"

    call: str
    service: str
    path: str
    headers: dict[str, str]
    body: str  # JSON


class ReadService(Invoke[Nothing]):
    """Waits for more of the response. Its reply is those bytes, bare; none mean the end."""

    name = "service.read"

    call: str


class CancelService(Invoke[Nothing]):
    name = "service.cancel"

    call: str

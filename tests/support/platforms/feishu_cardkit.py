"""CardKit's entities: streaming mode and its expiry, and the order of operations."""

import copy
import json
import time
from dataclasses import dataclass, field

from tests.support.platforms.feishu_rules import RefusalError, read_card, require

STREAM_SECONDS = 600


@dataclass
class Entity:
    card: dict
    message: str = ""  # the one that shows it
    sequence: int = 0
    streams_until: float = 0
    operations: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, body):
        entity = cls(_card(body))
        entity._set_streaming(entity.card.get("config", {}).get("streaming_mode"))
        return entity

    @property
    def streaming(self):
        return time.monotonic() < self.streams_until

    def change(self, method, part, body):
        require(self.sequence < body["sequence"] < 2**31, "sequence did not increase", 300317)
        card = copy.deepcopy(self.card)
        match method, part.split("/"):
            case "PUT", [""]:  # whether this restarts streaming is not documented, so it does not
                card = _card(body["card"])
            case "PATCH", ["", "settings"]:
                self._set_streaming(json.loads(body["settings"])["config"]["streaming_mode"])
            case "PUT", ["", "elements", name, "content"]:
                require(self.streaming, "streaming mode is closed", 300309)
                require(_find(card, name)["tag"] == "markdown", "not a text element", 300310)
                _find(card, name)["content"] = body["content"]
            case "POST", ["", "batch_update"]:
                for action in json.loads(body["actions"]):
                    changes = action["params"]["partial_element"]
                    require(action["action"] == "partial_update_element", "unknown action", 10002)
                    require("tag" not in changes, "cannot update the tag", 300312)
                    _find(card, action["params"]["element_id"]).update(changes)
            case _:
                raise RefusalError(404, "no such operation", 404)
        read_card(card)
        self.card, self.sequence = card, body["sequence"]
        self.operations.append(part.rpartition("/")[2] or "whole")

    def _set_streaming(self, on):
        self.streams_until = time.monotonic() + STREAM_SECONDS if on else 0


def _card(body):
    require(body["type"] == "card_json", "unknown type", 10002)
    card = json.loads(body["data"])
    read_card(card)
    return card


def _find(card, name):
    found = [element for element in card["body"]["elements"] if element.get("element_id") == name]
    require(found, f"no element {name}", 300313)
    return found[0]

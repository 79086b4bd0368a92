"""What a project's own files would run or permit, as it is put to the owner."""

from typing import Literal

ItemKind = Literal["hook", "server", "plugin", "allow", "env", "setting"]

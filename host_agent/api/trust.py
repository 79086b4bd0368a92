"""What a project's own files would run or permit, as it is put to the owner.

The card is an approval whose action has the kind `trust`, and a line `KIND: TEXT` for each item.
"""

from typing import Literal

ItemKind = Literal["hook", "server", "plugin", "allow", "env", "setting"]

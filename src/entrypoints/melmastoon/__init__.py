"""Melmastoon as a library. Importing it opens nothing and reads no environment.

`melmastoon.api.public` lists what it offers. Each name is loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from melmastoon.api.public import *  # noqa: F403
else:

    def __getattr__(name):
        home = importlib.import_module("melmastoon.api.instance" if name == "Melmastoon" else "melmastoon.api.public")
        if name != "__all__" and name not in home.__all__:
            raise AttributeError(f"module 'melmastoon' has no attribute {name!r}")
        return getattr(home, name)

    def __dir__():
        return [*globals(), *__getattr__("__all__")]

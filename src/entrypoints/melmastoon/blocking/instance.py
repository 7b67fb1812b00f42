from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Self

from melmastoon.api.instance import Melmastoon
from melmastoon.blocking.loop_thread import LoopThread
from melmastoon.blocking.proxies import Proxy, on_a_thread
from melmastoon_core.errors import Misconfigured

if TYPE_CHECKING:
    from melmastoon.blocking.typed import Methods
else:
    Methods = object


class BlockingMelmastoon(Proxy, Methods):
    """The methods of `Melmastoon` without `await`, for any number of threads.

    It opens in `with` or at its first use, and closes on leaving, with `close`, or when the process exits.
    """

    def __init__(self, opening: Callable[[], AbstractAsyncContextManager[Melmastoon]]) -> None:
        loop = LoopThread(opening)
        super().__init__(loop, loop.opened)

    @classmethod
    def open(cls, **options: Any) -> Self:
        """Takes the arguments of `Melmastoon.open`, but for `pool`."""
        if options.get("pool") is not None:
            raise Misconfigured("An asyncpg pool belongs to your event loop. Pass `database_url` instead.")
        return cls(lambda: Melmastoon.open(**options))

    @classmethod
    def connect(cls, url: str, **options: Any) -> Self:
        """Takes the arguments of `Melmastoon.connect`. A function that gives tokens is called on a thread."""
        threaded = {name: on_a_thread(given) for name, given in options.items() if callable(given)}
        return cls(lambda: Melmastoon.connect(url, **{**options, **threaded}))

    def close(self) -> None:
        self._loop.close()

    def __enter__(self) -> Self:
        self._loop.opened()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

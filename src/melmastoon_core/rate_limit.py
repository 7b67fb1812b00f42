"""Limits on how often something may happen."""

from typing import Protocol

import attrs

from melmastoon_core.errors import RateLimited


@attrs.frozen
class Allowance:
    per_minute: int
    remaining: int
    full_in_s: float


class RateLimit(Protocol):
    """A minute's worth may come at once; after that, the allowance refills evenly."""

    async def take(self, key: str) -> None:
        """Use one of `key`'s allowance, or raise RateLimited."""

    def allowance(self, key: str) -> Allowance:
        """As last seen by this process."""


def rate_limited(what: str, per_minute: int, retry_after_s: float) -> RateLimited:
    error = RateLimited(f"More than {per_minute} {what} a minute. Try again in {retry_after_s:.1f} s.")
    error.retry_after_s = retry_after_s
    return error

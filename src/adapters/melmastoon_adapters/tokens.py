"""Staff and customer tokens: HS256, each kind under its own secret."""

from datetime import UTC, datetime, timedelta
from typing import Any

import jwt

from melmastoon_core.access import Actor, Customer, Role
from melmastoon_core.clock import Clock
from melmastoon_core.errors import InvalidInput, TokenExpired, Unauthenticated

_MAX_REMEMBERED = 10_000
_YEAR_9000 = 221_845_392_000


class Tokens:
    def __init__(self, staff_secret: str, customer_secret: str, customer_claim: str, clock: Clock) -> None:
        self._staff_secret = staff_secret
        self._customer_secret = customer_secret
        self._customer_claim = customer_claim
        self._clock = clock
        self._verified: dict[str, tuple[Actor, datetime]] = {}

    def for_staff(self, actor: Actor, lifetime: timedelta) -> str:
        claims = {"sub": actor.subject, "tenant_id": actor.tenant_id, "roles": sorted(actor.roles)}
        return jwt.encode({**claims, "exp": self._clock.now() + lifetime}, self._staff_secret, "HS256")

    def for_customer(self, customer_id: str, lifetime: timedelta) -> str:
        claims = {self._customer_claim: customer_id, "exp": self._clock.now() + lifetime}
        return jwt.encode(claims, self._customer_secret, "HS256")

    def staff(self, token: str) -> Actor:
        if known := self._verified.get(token):
            self._check_expiry(known[1])
            return known[0]
        claims, expires_at = self._claims(token, self._staff_secret)
        roles = claims.get("roles")
        if not isinstance(roles, list):
            raise Unauthenticated("A staff token needs the claim `roles`, a list.")
        try:
            actor = Actor(claims.get("tenant_id", ""), claims.get("sub", ""), frozenset(r for r in Role if r in roles))
        except InvalidInput:
            raise Unauthenticated("A staff token needs the claims `sub` and `tenant_id`, as text.") from None
        if len(self._verified) >= _MAX_REMEMBERED:
            self._verified.clear()
        self._verified[token] = actor, expires_at
        return actor

    def customer(self, token: str) -> Customer:
        claims, expires_at = self._claims(token, self._customer_secret)
        customer_id = claims.get(self._customer_claim)
        if not isinstance(customer_id, str | int) or isinstance(customer_id, bool):
            raise Unauthenticated(f"A customer token needs the customer's id in the claim `{self._customer_claim}`.")
        return Customer(str(customer_id), expires_at)

    def _claims(self, token: str, secret: str) -> tuple[dict[str, Any], datetime]:
        try:
            claims = jwt.decode(
                token,
                secret,
                ["HS256"],
                # Another service signs these: its clock may run ahead, and its ids may be numbers.
                options={
                    "require": ["exp"],
                    "verify_exp": False,
                    "verify_iat": False,
                    "verify_aud": False,
                    "verify_sub": False,
                },
            )
            expires_at = datetime.fromtimestamp(min(claims["exp"], _YEAR_9000), UTC)
        except (jwt.InvalidTokenError, TypeError, ValueError, OverflowError, OSError):
            raise Unauthenticated("The token is not valid here. `melmastoon token` prints one.") from None
        self._check_expiry(expires_at)
        return claims, expires_at

    def _check_expiry(self, expires_at: datetime) -> None:
        if expires_at <= self._clock.now():
            raise TokenExpired("The token has expired.")

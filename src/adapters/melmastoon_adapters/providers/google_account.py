"""Access tokens for one service account, whose key file the deployment names. No other credential is looked for."""

import asyncio
import time
from pathlib import Path
from urllib.parse import urlencode

import jwt
import orjson
from yarl import URL

from melmastoon_adapters.providers import failures
from melmastoon_adapters.providers.answers import WRONG_SHAPE
from melmastoon_adapters.providers.transport import JSON, Headers, Transport
from melmastoon_core.errors import Misconfigured
from melmastoon_core.inference.models import AttemptFailed, Failure

_SETTING = "MELMASTOON_GOOGLE_CREDENTIALS"
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
_LIFETIME_S = 3600
_RENEW_EARLY_S = 300


class GoogleAccount:
    def __init__(self, transport: Transport, key_file: Path, project: str | None) -> None:
        try:
            from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
            from cryptography.hazmat.primitives.serialization import load_pem_private_key
        except ImportError:
            raise Misconfigured(f"{_SETTING} needs an extra: pip install '.[google]'") from None
        try:
            account = orjson.loads(key_file.expanduser().read_text("utf-8-sig"))
            if not isinstance(key := load_pem_private_key(account["private_key"].encode(), None), RSAPrivateKey):
                raise TypeError
            self._key = key
            self._claims = {"iss": account["client_email"], "aud": account["token_uri"], "scope": _SCOPE}
            self._url = URL(account["token_uri"])
            self.project: str = project or account["project_id"]
        except OSError as error:
            raise Misconfigured(f"{_SETTING} cannot be read: {error.strerror}.") from None
        except WRONG_SHAPE:
            raise Misconfigured(f"{_SETTING} must name a service account's JSON key file.") from None
        self._transport = transport
        self._lock = asyncio.Lock()
        self._headers: Headers = JSON
        self._renew_at = 0.0

    async def headers(self) -> Headers:
        if time.time() >= self._renew_at:
            async with self._lock:
                if time.time() >= self._renew_at:
                    await self._renew()
        return self._headers

    def learn(self, error: AttemptFailed) -> None:
        """A token can be revoked before its time."""
        if error.failure is Failure.AUTH:
            self._renew_at = 0

    async def _renew(self) -> None:
        now = int(time.time())
        assertion = jwt.encode({**self._claims, "iat": now, "exp": now + _LIFETIME_S}, self._key, "RS256")
        form = urlencode({"grant_type": _GRANT, "assertion": assertion}).encode()
        granted = await self._transport.json(self._url, _FORM, form)
        try:
            self._headers = {**JSON, "Authorization": "Bearer " + granted["access_token"]}
            self._renew_at = now + float(granted.get("expires_in", _LIFETIME_S)) - _RENEW_EARLY_S
        except WRONG_SHAPE:
            raise failures.unreadable() from None

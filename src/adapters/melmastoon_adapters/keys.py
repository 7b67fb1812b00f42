"""The deployment's secret key, and what is derived from it."""

import functools
import hashlib
import hmac
import os
import secrets
from pathlib import Path

from filelock import FileLock

SECRET_FILE = "secret.key"


def generated_secret(folder: Path) -> str:
    """Made on first use, and readable by its owner alone."""
    path = folder / SECRET_FILE
    with FileLock(folder / "secret.lock", mode=0o600):
        if not path.exists():
            unfinished = path.with_suffix(".new")
            with open(unfinished, "w", opener=functools.partial(os.open, mode=0o600)) as file:
                file.write(secrets.token_urlsafe(48))
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
    return path.read_text().strip()


def derived(secret: str, purpose: str) -> str:
    """A key for one purpose, which reveals nothing of the others."""
    return hmac.new(secret.encode(), purpose.encode(), "sha256").hexdigest()


class KeyedDigests:
    def __init__(self, secret: str, purpose: str) -> None:
        @functools.lru_cache(maxsize=4096)
        def keyed(tenant_id: str) -> hashlib.blake2b:
            return hashlib.blake2b(key=derived(secret, f"{purpose}:{tenant_id}").encode(), digest_size=32)

        self._keyed = keyed

    def of(self, tenant_id: str, content: bytes) -> str:
        digest = self._keyed(tenant_id).copy()
        digest.update(content)
        return digest.hexdigest()

"""Who a node is, and the key that seals its records."""

import hashlib

import attrs
import jwt

from melmastoon_adapters import keys
from melmastoon_core.access import Role
from melmastoon_core.errors import Misconfigured
from melmastoon_core.inference.seals import Seals
from melmastoon_core.sync.node.ports import Node


def node_of(token: str) -> Node:
    """Only the cloud can verify the token. The node reads it, so that it knows its tenant while offline."""
    try:
        claims = jwt.decode(token, options={"verify_signature": False})
        if Role.EDGE in claims["roles"]:
            return Node(claims["tenant_id"], claims["sub"])
    except (jwt.InvalidTokenError, KeyError, TypeError):
        pass
    raise Misconfigured(
        "MELMASTOON_CLOUD_TOKEN must be a token with the role edge. In the cloud, run: "
        "melmastoon token --tenant TENANT --role edge --subject DESK --hours 8760"
    )


def seal_key(secret: str, tenant_id: str) -> str:
    """The key that `keys.KeyedDigests` derives for this tenant's seals. It reveals no other."""
    return keys.derived(secret, f"seals:{tenant_id}")


def seals_with(key: str) -> Seals:
    return Seals(_GivenKey(key.encode()))


@attrs.frozen
class _GivenKey:
    key: bytes

    def of(self, tenant_id: str, content: bytes) -> str:
        return hashlib.blake2b(content, key=self.key, digest_size=32).hexdigest()

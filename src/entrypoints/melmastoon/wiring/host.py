"""What a host brings of its own, as parts of the container."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from melmastoon.settings import Settings
from melmastoon_adapters.providers.registry import Endpoint
from melmastoon_core.errors import Misconfigured
from melmastoon_core.inference.models import Provider

if TYPE_CHECKING:
    import asyncpg


def host_parts(
    settings: Settings,
    pool: "asyncpg.Pool[Any] | None",
    cloud: Mapping[str, Provider] | None,
    local: Mapping[str, Provider] | None,
) -> dict[str, Any]:
    cloud, local = cloud or {}, local or {}
    if twice := cloud.keys() & local.keys():
        raise Misconfigured(f"The provider {min(twice)!r} is in both `providers` and `local_providers`.")
    endpoints = {name: Endpoint(provider, local=name in local) for name, provider in {**cloud, **local}.items()}
    parts: dict[str, Any] = {"own_endpoints": endpoints}
    if pool is not None:
        from melmastoon_adapters.sql.host_pool import HostPool

        if settings.secret_key is None:
            raise Misconfigured("With a pool, pass `secret_key`: every instance needs the same one.")
        parts["database"] = HostPool(pool, settings.database_schema)
    return parts

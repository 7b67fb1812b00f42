import attrs

from melmastoon_core.access import Actor
from melmastoon_core.catalog.capability import Capability
from melmastoon_core.catalog.store import Catalog
from melmastoon_core.inference.binding import Binding
from melmastoon_core.inference.bindings import Bindings
from melmastoon_core.json_values import JsonObject


@attrs.frozen(kw_only=True)
class ListedCapability(Capability):
    """A capability as it would run now."""

    prompt_version_id: str
    input_schema: JsonObject
    output_schema: JsonObject
    served_by: tuple[str, ...]
    """The steps of its chain that this deployment can run, in order."""


@attrs.frozen
class ListCapabilities:
    catalog: Catalog
    bindings: Bindings

    async def __call__(self, actor: Actor) -> list[ListedCapability]:
        return [await self.one(actor, each.key) for each in await self.catalog.capabilities(actor.tenant_id)]

    async def one(self, actor: Actor, key: str) -> ListedCapability:
        return _listed(await self.bindings.active(actor.tenant_id, key))


def _listed(binding: Binding) -> ListedCapability:
    return ListedCapability(
        **attrs.asdict(binding.capability, recurse=False),
        prompt_version_id=binding.prompt.id,
        input_schema=binding.prompt.content.input_schema,
        output_schema=binding.prompt.content.output_schema,
        served_by=tuple(map(str, binding.steps)),
    )

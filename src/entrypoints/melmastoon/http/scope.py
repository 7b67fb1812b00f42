from pydantic import Field

from melmastoon.http.routing import Call, Query
from melmastoon_core.catalog.scope import Scope


class ScopeQuery(Query):
    platform: bool = Field(False, description="Act on what all tenants share. It needs the role operator.")

    def scope(self, call: Call) -> Scope:
        return Scope(call.actor, self.platform)

from dependency_injector.providers import Singleton

from melmastoon.manual_pages import manual_pages
from melmastoon.wiring.base import Base
from melmastoon_adapters.search.indexes import Indexes
from melmastoon_adapters.sql.documents import SqlDocuments
from melmastoon_core.access import DEMO_TENANT, Actor, Role
from melmastoon_core.knowledge.add_documents import AddDocuments
from melmastoon_core.knowledge.retrieve import Retrieve
from melmastoon_core.knowledge.values import GLOBAL_NAMESPACE


class Knowledge(Base):
    documents = Singleton(SqlDocuments, Base.database, Base.changes)
    indexes = Singleton(Indexes, documents, Base.changes)
    add_documents = Singleton(AddDocuments, documents)
    retrieve = Singleton(Retrieve, indexes)


async def start(c: Knowledge) -> None:
    await c.add_documents()(Actor(DEMO_TENANT, "manual", frozenset({Role.OPERATOR})), GLOBAL_NAMESPACE, manual_pages())

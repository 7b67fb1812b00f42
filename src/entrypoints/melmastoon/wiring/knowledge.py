import contextlib

from dependency_injector.providers import Singleton

from melmastoon.manual_pages import manual_pages
from melmastoon.wiring.base import Base
from melmastoon_adapters.background import wait_for_signal
from melmastoon_adapters.files.reader import FileReaders
from melmastoon_adapters.search.embedder import LocalEmbedder
from melmastoon_adapters.search.indexes import Indexes
from melmastoon_adapters.sql.documents import SqlDocuments
from melmastoon_core.errors import Misconfigured
from melmastoon_core.knowledge.add_documents import AddDocuments
from melmastoon_core.knowledge.add_files import AddFiles
from melmastoon_core.knowledge.embed_documents import EmbedDocuments
from melmastoon_core.knowledge.install_manual import InstallManual
from melmastoon_core.knowledge.manage_documents import ManageDocuments
from melmastoon_core.knowledge.retrieve import Retrieve
from melmastoon_core.knowledge.search_documents import SearchDocuments

_EMBED_EVERY_S = 10


class Knowledge(Base):
    documents = Singleton(SqlDocuments, Base.database, Base.changes)
    embedder = Singleton(
        LocalEmbedder, Base.workers, Base.settings.provided.embeddings_model, Base.settings.provided.models_dir
    )
    indexes = Singleton(Indexes, documents, embedder, Base.changes, Base.settings.provided.search_memory_mb)
    embed_documents = Singleton(EmbedDocuments, documents, embedder)
    add_documents = Singleton(AddDocuments, documents, embed_documents)
    add_files = Singleton(AddFiles, documents, Singleton(FileReaders, Base.workers), add_documents)
    manage_documents = Singleton(ManageDocuments, documents, embedder)
    install_manual = Singleton(InstallManual, documents, add_documents)
    search_documents = Singleton(SearchDocuments, indexes)
    retrieve = Singleton(Retrieve, indexes)


async def start(c: Knowledge) -> None:
    await c.install_manual()(manual_pages())


async def start_jobs(c: Knowledge) -> None:
    async def embed_the_rest() -> None:
        # It waits first, so that loading the model does not compete with the start.
        await wait_for_signal(c.indexes().vectors_wanted, _EMBED_EVERY_S)
        with contextlib.suppress(Misconfigured):
            while await c.embed_documents().catch_up():
                pass

    c.background().lead("embeddings", embed_the_rest)

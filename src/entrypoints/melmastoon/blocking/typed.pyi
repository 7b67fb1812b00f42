"""What a type checker sees of the blocking instance: each method with the parameters of its async twin."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from melmastoon.api.anomaly_models import AnomalyModels
from melmastoon.api.audit import Audit
from melmastoon.api.catalog import Catalog
from melmastoon.api.chat import Chat
from melmastoon.api.evals import Evals
from melmastoon.api.events import Events
from melmastoon.api.instance import Inference
from melmastoon.api.knowledge import Knowledge
from melmastoon.api.prompts import Prompts
from melmastoon.api.reviews import Reviews
from melmastoon.api.streaming import Stream
from melmastoon.api.sync import Sync
from melmastoon.api.tenants import Tenants
from melmastoon.api.tokens import Tokens
from melmastoon.api.upkeep import Upkeep
from melmastoon_core.chat.values import AgentRequest, AgentResponse, Push, Thread
from melmastoon_core.events import Event
from melmastoon_core.inference.requests import Result

P = ParamSpec("P")
T = TypeVar("T")

class BlockingStream(Protocol):
    def __iter__(self) -> Iterator[str]: ...
    def result(self) -> Result: ...

def _waits(_: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> staticmethod[P, T]: ...
def _yields(_: Callable[Concatenate[Any, P], AsyncIterator[T]]) -> staticmethod[P, Iterator[T]]: ...
def _streams(_: Callable[Concatenate[Any, P], Stream]) -> staticmethod[P, AbstractContextManager[BlockingStream]]: ...
def _listens(
    _: Callable[Concatenate[Any, P], AbstractAsyncContextManager[Any]],
) -> staticmethod[P, AbstractContextManager[Iterator[Push]]]: ...

class _Events:
    def subscribe(self, name: str, subscriber: Callable[[Event], object], *, prefix: str = "") -> None: ...
    unsubscribe = _waits(Events.unsubscribe)

class _AnomalyModels:
    fit = _waits(AnomalyModels.fit)
    get = _waits(AnomalyModels.get)
    remove = _waits(AnomalyModels.remove)

class _Audit:
    verify = _waits(Audit.verify)
    checkpoint = _waits(Audit.checkpoint)
    page = _waits(Audit.page)
    records = _yields(Audit.records)

class _Catalog:
    register = _waits(Catalog.register)
    change = _waits(Catalog.change)
    remove = _waits(Catalog.remove)
    draft = _waits(Catalog.draft)

class _Chat:
    register_project = _waits(Chat.register_project)
    start = _waits(Chat.start)
    send = _waits(Chat.send)
    respond = _waits(Chat.respond)
    listen = _listens(Chat.listen)
    history = _waits(Chat.history)
    state = _waits(Chat.state)
    def answer_with(self, agent: Callable[[Thread, AgentRequest], AgentResponse]) -> None: ...

class _Evals:
    run = _waits(Evals.run)
    runs = _waits(Evals.runs)
    cases = _waits(Evals.cases)
    suite = _waits(Evals.suite)
    put_suite = _waits(Evals.put_suite)
    add_review = _waits(Evals.add_review)
    nightly = _waits(Evals.nightly)

class _Knowledge:
    add = _waits(Knowledge.add)
    add_files = _waits(Knowledge.add_files)
    mirror = _waits(Knowledge.mirror)
    search = _waits(Knowledge.search)
    namespaces = _waits(Knowledge.namespaces)
    entries = _waits(Knowledge.entries)
    get = _waits(Knowledge.get)
    set_flags = _waits(Knowledge.set_flags)
    delete = _waits(Knowledge.delete)

class _Prompts:
    versions = _waits(Prompts.versions)
    version = _waits(Prompts.version)
    diff = _waits(Prompts.diff)
    lint = _waits(Prompts.lint)
    draft = _waits(Prompts.draft)
    submit = _waits(Prompts.submit)
    restore = _waits(Prompts.restore)
    promote = _waits(Prompts.promote)
    ab_test = _waits(Prompts.ab_test)
    ab_reports = _waits(Prompts.ab_reports)
    stop_ab_test = _waits(Prompts.stop_ab_test)
    require_second_person = _waits(Prompts.require_second_person)
    export_files = _waits(Prompts.export_files)
    import_files = _waits(Prompts.import_files)

class _Reviews:
    list = _waits(Reviews.list)
    get = _waits(Reviews.get)
    approve = _waits(Reviews.approve)
    reject = _waits(Reviews.reject)
    wait = _waits(Reviews.wait)

class _Tenants:
    budget = _waits(Tenants.budget)
    set_budget = _waits(Tenants.set_budget)
    policy = _waits(Tenants.policy)
    change_policy = _waits(Tenants.change_policy)
    usage = _waits(Tenants.usage)

class _Sync:
    now = _waits(Sync.now)
    status = _waits(Sync.status)

class _Upkeep:
    erase_customer = _waits(Upkeep.erase_customer)
    erase_tenant = _waits(Upkeep.erase_tenant)
    metrics = _waits(Upkeep.metrics)
    backup = _waits(Upkeep.backup)

class Methods:
    anomaly_models: _AnomalyModels
    audit: _Audit
    catalog: _Catalog
    chat: _Chat
    evals: _Evals
    knowledge: _Knowledge
    prompts: _Prompts
    reviews: _Reviews
    tenants: _Tenants
    events: _Events
    sync: _Sync
    tokens: Tokens
    upkeep: _Upkeep
    complete = _waits(Inference.complete)
    result = _waits(Inference.result)
    provenance = _waits(Inference.provenance)
    redact = _waits(Inference.redact)
    capabilities = _waits(Inference.capabilities)
    stream = _streams(Inference.stream)

"""What those who run a deployment need."""

from collections import Counter
from collections.abc import Sequence

from dependency_injector.providers import Singleton

from melmastoon.wiring.chat import Chat as C
from melmastoon_adapters.capability_folders import CapabilityFolder
from melmastoon_adapters.providers.registry import ModelRegistry
from melmastoon_adapters.sql.backlogs import Backlogs
from melmastoon_adapters.sql.erasure import SqlErasable
from melmastoon_adapters.telemetry.usage_totals import UsageTotals
from melmastoon_core.erasure import ERASURES, Erase
from melmastoon_core.inference.policy import CHAT_COMPLETIONS


def _usage_totals(folders: Sequence[CapabilityFolder], models: ModelRegistry) -> UsageTotals:
    methods = (f"local/{name}" for folder in folders for name in folder.code.methods)
    configured = (model.name for model in models.available().values())
    keys = [*(folder.capability.key for folder in folders), "chat.external", CHAT_COMPLETIONS]
    return UsageTotals(keys, [*models.data.models, *configured, *methods])


class Upkeep(C):
    backlogs = Singleton(Backlogs, C.database)
    erasable = Singleton(SqlErasable, C.database, C.changes, C.events, C.dead_letters)
    erase = Singleton(Erase, erasable, C.answer_cache, C.clock)


async def start(c: Upkeep) -> None:
    def clear_memory() -> None:
        for holder in (c.cache(), c.indexes(), c.message_log()):
            holder.clear_memory()

    c.changes().watch(ERASURES, clear_memory)
    _measure(c)


def _measure(c: Upkeep) -> None:
    metrics, backlogs, commits, log = c.metrics(), c.backlogs(), c.commits(), c.message_log()
    totals = _usage_totals(c.folders(), c.models())
    c.provenance_log().on_counted = totals.add
    totals.show_in(metrics)

    def open_breakers() -> Counter[str]:
        return Counter(map(totals.model_label, c.breakers().open_models()))

    def sockets() -> int:
        return sum(map(len, c.presence().sockets.values()))

    metrics.gauge("breakers_open", "Models that this process is leaving alone after failures.", open_breakers, "model")
    metrics.gauge("sockets", "Chat sockets that this process has admitted.", sockets)
    metrics.counter("chat_questions", "Customers' messages that were stored.", lambda: log.questions)
    metrics.counter("chat_replies", "Agents' messages and failure notices that were stored.", lambda: log.replies)
    metrics.counter("commit_batches", "Group commits.", lambda: commits.batches)
    metrics.counter("commit_writes", "Writes in those group commits.", lambda: commits.writes)
    metrics.gauge("chat_questions_waiting", "Messages not yet with the agent, in the deployment.", backlogs.questions)
    metrics.gauge("chat_dead_letters", "Agents' responses that were refused, in the deployment.", backlogs.dead_letters)
    metrics.gauge("reviews_waiting", "Pending reviews, in the deployment.", backlogs.reviews)
    metrics.gauge("requests_queued", "Requests that wait for a model, in the deployment.", backlogs.queued_requests)
    metrics.gauge("outbox_waiting", "Events that are not delivered yet, in the deployment.", backlogs.outbox, "topic")

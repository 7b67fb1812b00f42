import asyncio
import functools
from typing import TYPE_CHECKING

import attrs
from dependency_injector.providers import Singleton

from melmastoon.settings import Settings
from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.background import Background
from melmastoon_adapters.chat.answering import Agent
from melmastoon_adapters.chat.in_process import answer_in_process
from melmastoon_adapters.sql.conversations import SqlConversations
from melmastoon_adapters.sql.database import Database
from melmastoon_adapters.sql.dead_letters import SqlDeadLetters
from melmastoon_adapters.sql.message_log import CHAT, MessageLog
from melmastoon_adapters.sql.projects import SqlProjects
from melmastoon_core.chat.builtin_agent import BuiltinAgent
from melmastoon_core.chat.feed import Feed
from melmastoon_core.chat.handle_agent_response import HandleAgentResponse
from melmastoon_core.chat.open_thread import OpenThread
from melmastoon_core.chat.register_project import RegisterProject
from melmastoon_core.chat.send_message import SendMessage
from melmastoon_core.errors import Misconfigured

if TYPE_CHECKING:
    from melmastoon_adapters.amqp.broker import Broker
    from melmastoon_adapters.amqp.worker import AgentWorker
    from melmastoon_adapters.sql.foreign_projects import ForeignProjects


def _projects(settings: Settings, database: Database) -> "SqlProjects | ForeignProjects":
    if settings.access_query is None:
        return SqlProjects(database)
    if (url := settings.access_database_url or settings.database_url) is None:
        raise Misconfigured("MELMASTOON_ACCESS_QUERY needs DATABASE_URL or MELMASTOON_ACCESS_DATABASE_URL.")
    from melmastoon_adapters.sql.foreign_projects import ForeignProjects

    return ForeignProjects(url.get_secret_value(), settings.access_query, settings.chat_tenant)


def _broker(settings: Settings) -> "Broker | None":
    if settings.rabbitmq_host is None:
        return None
    from yarl import URL

    from melmastoon_adapters.amqp.broker import Broker, Topology

    try:
        url = URL.build(
            scheme="amqps" if settings.rabbitmq_tls else "amqp",
            host=settings.rabbitmq_host,
            port=settings.rabbitmq_port,
            user=settings.rabbitmq_username,
            password=settings.rabbitmq_password.get_secret_value(),
            path="/" if settings.rabbitmq_vhost == "/" else f"/{settings.rabbitmq_vhost}",
        )
    except ValueError:
        raise Misconfigured("RABBITMQ_HOST must be a host's name or address alone, with no scheme or port.") from None
    return Broker(
        url, Topology(**{name: getattr(settings, f"rabbitmq_{name}") for name in attrs.fields_dict(Topology)})
    )


class Chat(I):
    broker = Singleton(_broker, I.settings)
    projects = Singleton(_projects, I.settings, I.database)
    message_log = Singleton(MessageLog, I.database, I.fanout.provided.announce)
    conversations = Singleton(
        SqlConversations, I.database, I.commits, I.changes, message_log, I.provenance_log, I.clock
    )
    dead_letters = Singleton(SqlDeadLetters, I.database, I.clock)
    feed = Singleton(Feed, message_log, I.fanout)
    register_project = Singleton(RegisterProject, projects)
    open_thread = Singleton(OpenThread, projects, conversations)
    send_message = Singleton(SendMessage, conversations, I.message_limit)
    handle_agent_response = Singleton(HandleAgentResponse, conversations, I.outcomes, I.digests, I.json, I.clock)
    builtin_agent = Singleton(
        BuiltinAgent,
        I.settings.provided.agent_capability,
        I.run_inference,
        I.bindings,
        I.outcomes,
        conversations,
        I.fanout,
    )


async def start(c: Chat) -> None:
    if c.settings().access_query and not isinstance(projects := c.projects(), SqlProjects):
        await projects.open()
        c.resources().push_async_callback(projects.close)


async def start_jobs(c: Chat) -> None:
    if broker := c.broker():
        from melmastoon_adapters.amqp.events import EventExchange

        exchange = EventExchange()
        c.background().keep_running("rabbitmq", lambda: broker.run("events", exchange.stay_connected))
        c.readiness()["rabbitmq"] = broker.is_ready
        await c.events().subscribe("rabbitmq", exchange.deliver)
    else:
        c.events().end_when_abandoned("rabbitmq", c.clock())


def start_following(c: Chat) -> None:
    """Follow the log, for this process's listeners."""
    c.background().keep_running("chat.watch", c.message_log().watch)
    c.background().keep_running("chat.feed", c.feed().run)


async def start_delivery(c: Chat) -> None:
    """Carry requests to the agent and its responses back. A process that serves no chat leaves this to others."""
    if not c.settings().agent_is_external:
        await c.builtin_agent().check()
        lead_in_process(c, c.builtin_agent().answer)
    elif broker := c.broker():
        c.readiness()["rabbitmq"] = broker.is_ready
        c.background().lead(CHAT, functools.partial(_serve_queues, c, broker))
    start_following(c)


def lead_in_process(c: Chat, agent: Agent) -> None:
    parts = c.message_log(), c.conversations(), agent, c.handle_agent_response()
    c.background().lead(CHAT, lambda: answer_in_process(*parts))


async def start_worker(c: Chat) -> "AgentWorker":
    """Answer the request queue with the built-in agent."""
    if (broker := c.broker()) is None:
        raise Misconfigured("The agent worker needs RABBITMQ_HOST, and the gateway's database.")
    from melmastoon_adapters.amqp.worker import AgentWorker

    await c.builtin_agent().check()
    worker = AgentWorker(c.conversations(), c.builtin_agent().answer)
    c.background().keep_running("chat.worker", lambda: broker.run("agent", worker.work))
    return worker


async def _serve_queues(c: Chat, broker: "Broker") -> None:
    """On a connection each: a broker that is short of memory stops reading a publisher's, acks and all."""
    from melmastoon_adapters.amqp.chat import AgentQueues

    queues = AgentQueues(c.message_log(), c.conversations(), c.handle_agent_response(), c.dead_letters())
    jobs = Background(c.database())
    jobs.keep_running("chat.requests", lambda: broker.run("requests", queues.relay_requests))
    jobs.keep_running("chat.responses", lambda: broker.run("responses", queues.consume_responses))
    try:
        await asyncio.Event().wait()
    finally:
        await jobs.close()
        broker.retire("requests")
        broker.retire("responses")

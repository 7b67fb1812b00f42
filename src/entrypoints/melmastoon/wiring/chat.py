from dependency_injector.providers import Singleton

from melmastoon.wiring.inference import Inference as I
from melmastoon_adapters.chat.in_process import InProcessAgent
from melmastoon_adapters.sql.conversations import AGENT_REQUESTS, SqlConversations
from melmastoon_adapters.sql.projects import SqlProjects
from melmastoon_core.chat.builtin_agent import BuiltinAgent
from melmastoon_core.chat.handle_agent_response import HandleAgentResponse
from melmastoon_core.chat.open_thread import OpenThread
from melmastoon_core.chat.register_project import RegisterProject
from melmastoon_core.chat.send_message import SendMessage


class Chat(I):
    projects = Singleton(SqlProjects, I.database)
    conversations = Singleton(SqlConversations, I.database, I.commits, I.outbox, I.provenance_log, I.clock)
    register_project = Singleton(RegisterProject, projects)
    open_thread = Singleton(OpenThread, projects, conversations)
    send_message = Singleton(SendMessage, conversations, I.message_limit)
    handle_agent_response = Singleton(HandleAgentResponse, conversations, I.fanout, I.digests, I.json, I.clock)
    builtin_agent = Singleton(
        BuiltinAgent,
        I.settings.provided.agent_capability,
        I.run_inference,
        I.bindings,
        I.outcomes,
        conversations,
        I.fanout,
    )
    in_process_agent = Singleton(InProcessAgent, I.outbox, conversations, builtin_agent, handle_agent_response)


async def start_delivery(c: Chat) -> None:
    """Carry requests to the agent and its responses back. A process that serves no chat leaves this to others."""
    await c.builtin_agent().check()
    c.background().lead(AGENT_REQUESTS, c.in_process_agent().run)

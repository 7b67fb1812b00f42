from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from melmastoon.settings.fields import Group, Unprefixed

ExchangeType = Literal["direct", "fanout", "topic", "headers"]
_AMQP_NAME = r"^[a-zA-Z0-9_.:@#,/ -]{1,127}$"


class ChatSettings(Group):
    agent: Literal["builtin", "external"] | None = Field(
        None, description="Who answers chat. By default `external` when RabbitMQ is set, else `builtin`."
    )
    agent_capability: str = Field("tutor.answer", description="What the built-in agent runs.")
    messages_per_minute: int = Field(600, gt=0, description="Chat messages that one project may send.")
    access_query: str | None = Field(
        None,
        description="SQL on your own tables that gives a row if :project belongs to :customer. "
        "A column `tenant_id` names the tenant.",
    )
    access_database_url: SecretStr | None = Field(
        None, description="The PostgreSQL database of the access query. By default, DATABASE_URL."
    )
    chat_tenant: str | None = Field(
        None, max_length=200, description="The tenant of every project, where the access query gives none."
    )
    redis_url: Annotated[SecretStr | None, Unprefixed] = Field(
        None, description="Redis, through which instances share presence, deltas, the cache and rate limits."
    )
    rabbitmq_host: Annotated[str | None, Unprefixed] = Field(
        None, description="RabbitMQ, for an external agent and for events."
    )
    rabbitmq_port: Annotated[int, Unprefixed] = Field(5672, gt=0, le=65535, description="Its port.")
    rabbitmq_username: Annotated[str, Unprefixed] = Field("guest", description="Its user.")
    rabbitmq_password: Annotated[SecretStr, Unprefixed] = Field(SecretStr("guest"), description="That user's password.")
    rabbitmq_vhost: Annotated[str, Unprefixed] = Field("/", description="Its virtual host.")
    rabbitmq_tls: Annotated[bool, Unprefixed] = Field(False, description="Connect over TLS.")
    rabbitmq_prefetch: Annotated[int, Unprefixed] = Field(
        50, gt=0, le=65535, description="Deliveries that a consumer may hold unacknowledged."
    )
    rabbitmq_request_exchange: Annotated[str, Unprefixed] = Field(
        "ai.requests", pattern=_AMQP_NAME, description="Where requests to the agent are published."
    )
    rabbitmq_request_exchange_type: Annotated[ExchangeType, Unprefixed] = Field("direct", description="Its type.")
    rabbitmq_request_queue: Annotated[str, Unprefixed] = Field(
        "ai.requests.queue", pattern=_AMQP_NAME, description="The queue that the agent consumes."
    )
    rabbitmq_responses_exchange: Annotated[str, Unprefixed] = Field(
        "ai.responses", pattern=_AMQP_NAME, description="Where the agent publishes its responses."
    )
    rabbitmq_responses_exchange_type: Annotated[ExchangeType, Unprefixed] = Field("direct", description="Its type.")
    rabbitmq_responses_queue: Annotated[str, Unprefixed] = Field(
        "ai.responses.queue", pattern=_AMQP_NAME, description="The queue that the gateway consumes."
    )
    rabbitmq_events_exchange: Annotated[str, Unprefixed] = Field(
        "melmastoon.events", pattern=_AMQP_NAME, description="The topic exchange that events are published to."
    )

    @property
    def agent_is_external(self) -> bool:
        return self.agent == "external" or (self.agent is None and self.rabbitmq_host is not None)

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if (self.access_database_url or self.chat_tenant) and not self.access_query:
            raise ValueError("MELMASTOON_CHAT_TENANT and MELMASTOON_ACCESS_DATABASE_URL need MELMASTOON_ACCESS_QUERY")
        return self

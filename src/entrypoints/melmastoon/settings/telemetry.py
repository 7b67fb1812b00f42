from pydantic import Field, HttpUrl, SecretStr

from melmastoon.settings.fields import Group


class TelemetrySettings(Group):
    tracing: bool = Field(False, description="Make OpenTelemetry spans, through the host's own tracer provider.")
    otlp_url: HttpUrl | None = Field(
        None,
        description="Make spans and export them here by OTLP, as to `http://localhost:4318/v1/traces`. "
        "Needs the extra `telemetry`.",
    )
    otlp_authorization: SecretStr | None = Field(None, description="The `Authorization` header of those exports.")
    trace_share: float = Field(1, ge=0, le=1, description="The share of new traces that is exported there.")

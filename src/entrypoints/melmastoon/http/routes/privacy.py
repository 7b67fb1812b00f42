from melmastoon.http.routing import Body, Call, Routes
from melmastoon_adapters.privacy.redact import Redacted

routes = Routes("Personal data")


class RedactBody(Body):
    text: str


@routes.post("/api/v1/ai/redact")
async def redact(call: Call, body: RedactBody) -> Redacted:
    """Replace personal data with placeholders. Offsets count code points of the input. Nothing is stored."""
    return await call.container.redact()(call.actor, body.text)

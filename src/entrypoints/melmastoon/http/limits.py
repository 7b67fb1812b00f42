import math

from melmastoon.http.routing import Call


def add_rate_limit_headers(call: Call) -> None:
    allowance = call.container.request_limit().allowance(call.actor.tenant_id)
    call.headers["X-RateLimit-Limit"] = str(allowance.per_minute)
    call.headers["X-RateLimit-Remaining"] = str(allowance.remaining)
    call.headers["X-RateLimit-Reset"] = str(math.ceil(allowance.full_in_s))

"""Errors as HTTP answers."""

import math

import orjson
from aiohttp import web

from melmastoon_core import errors
from melmastoon_core.errors import MelmastoonError, RateLimited
from melmastoon_core.inference.errors import BudgetExceeded, ChainExhausted
from melmastoon_core.json_values import JsonObject, storable


class MethodNotAllowed(MelmastoonError):
    """The route exists, but not with that method."""

    code = "MELMASTOON.GENERAL.METHOD_NOT_ALLOWED"


_STATUSES: dict[type, int] = {
    errors.Malformed: 400,
    errors.Unauthenticated: 401,
    BudgetExceeded: 402,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    MethodNotAllowed: 405,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.InvalidInput: 422,
    errors.RateLimited: 429,
    MelmastoonError: 500,
    ChainExhausted: 502,
    errors.Unavailable: 503,
    errors.Misconfigured: 503,
    errors.TimedOut: 504,
}


def status_of(kind: type[MelmastoonError]) -> int:
    return next(_STATUSES[each] for each in kind.__mro__ if each in _STATUSES)


def error_body(error: MelmastoonError) -> JsonObject:
    return {
        "error": {
            "code": error.code,
            "status": status_of(type(error)),
            "detail": storable(error.detail),
            "retriable": error.retriable,
            "requestId": error.request_id,
            "errors": [{"path": storable(each.path), "message": storable(each.message)} for each in error.problems],
        }
    }


def error_response(error: MelmastoonError, body: JsonObject | None = None) -> web.Response:
    response = web.Response(
        body=orjson.dumps(body or error_body(error)), status=status_of(type(error)), content_type="application/json"
    )
    if isinstance(error, RateLimited):
        response.headers["Retry-After"] = str(math.ceil(error.retry_after_s))
    if isinstance(error, errors.Unauthenticated):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response

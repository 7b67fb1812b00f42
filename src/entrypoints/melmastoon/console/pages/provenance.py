import contextlib
import csv
import io
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal

from aiohttp import web
from pydantic import Field

from melmastoon.console.app import HEADERS
from melmastoon.console.visit import Pages, Visit
from melmastoon.http.routing import Query, validated
from melmastoon_adapters import codec
from melmastoon_core.audit.trail import RecordFilter
from melmastoon_core.audit.verify_log import Checkpoint
from melmastoon_core.errors import NotFound
from melmastoon_core.inference.provenance import Provenance, Purpose, Status

pages = Pages()
_PAGE = 50
_COLUMNS = (
    *("id", "createdAt", "capabilityKey", "status", "purpose", "provider", "model", "local", "fallback", "cacheHit"),
    *("tokensIn", "tokensOut", "costUsd", "latencyMs", "promptVersionId", "arm", "requestId", "reviewId", "errorCode"),
    *("inputHash", "outputHash"),
)


class Filter(Query):
    capability: str | None = None
    status: Status | None = None
    purpose: Purpose | None = None
    model: str | None = None
    first: date | None = None
    last: date | None = Field(None, lt=date.max)
    before: str | None = None
    format: Literal["csv", "jsonl"] = "csv"

    def wanted(self) -> RecordFilter:
        return RecordFilter(
            capability_key=self.capability,
            status=self.status,
            purpose=self.purpose,
            model=self.model,
            since=datetime.combine(self.first, time(), UTC) if self.first else None,
            until=datetime.combine(self.last + timedelta(days=1), time(), UTC) if self.last else None,
        )


def _filter(visit: Visit) -> Filter:
    chosen: Filter = validated(Filter, {name: value.strip() for name, value in visit.request.query.items() if value})
    return chosen


@pages.get("/provenance")
async def records(visit: Visit, **shown: Any) -> web.Response:
    chosen = _filter(visit)
    found = await visit.container.list_records()(visit.actor, chosen.wanted(), chosen.before, _PAGE + 1)
    return visit.render(
        "provenance.html",
        records=found[:_PAGE],
        more=len(found) > _PAGE,
        filters=chosen.model_dump(mode="json", exclude_none=True, exclude={"before", "format"}),
        keys=[each.key for each in await visit.container.catalog().capabilities(visit.actor.tenant_id)],
        statuses=list(Status),
        purposes=list(Purpose),
        **shown,
    )


@pages.post("/provenance/verify")
async def verify(visit: Visit) -> web.Response:
    upload, checkpoint = visit.form.get("checkpoint"), None
    if isinstance(upload, web.FileField):
        checkpoint = codec.from_wire(codec.parse(upload.file.read()), Checkpoint)
    return await records(visit, verdict=await visit.container.verify_log()(visit.actor, checkpoint))


@pages.get("/provenance/checkpoint")
async def checkpoint(visit: Visit) -> web.Response:
    body = codec.dump(await visit.container.verify_log().checkpoint(visit.actor))
    return web.Response(text=body, content_type="application/json", headers=_attachment("checkpoint.json"))


@pages.get("/provenance/export")
async def export(visit: Visit) -> web.StreamResponse:
    chosen = _filter(visit)
    found = visit.container.list_records().pages(visit.actor, chosen.wanted())
    page = await anext(found, None)  # A refusal must come before the headers.
    as_csv = chosen.format == "csv"
    response = web.StreamResponse(headers={**HEADERS, **_attachment(f"provenance.{chosen.format}")})
    response.content_type = "text/csv" if as_csv else "application/x-ndjson"
    await response.prepare(visit.request)
    if as_csv:
        await response.write(f"\ufeff{','.join(_COLUMNS)}\r\n".encode())
    while page:
        await response.write((_csv(page) if as_csv else "".join(f"{codec.dump(each)}\n" for each in page)).encode())
        page = await anext(found, None)
    return response


@pages.get("/provenance/records/{record_id}")
async def record(visit: Visit, record_id: str) -> web.Response:
    found, result = await visit.container.read_records().provenance(visit.actor, record_id), None
    if visit.may("caller", "reviewer"):
        with contextlib.suppress(NotFound):
            result = await visit.container.read_records().result(visit.actor, found.request_id)
    return visit.render("record.html", record=found, result=result)


def _csv(page: list[Provenance]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([as_cell(row[name]) for name in _COLUMNS] for row in map(codec.to_wire, page))
    return text.getvalue()


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}

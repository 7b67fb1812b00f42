import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from melmastoon.cli.running import AsJson, blocking, instance, print_json, print_table, read_text
from melmastoon_core.access import checked_name
from melmastoon_core.chat.errors import BadResponse
from melmastoon_core.chat.values import DeadLetter, Speaker
from melmastoon_core.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from melmastoon.container import Container

app = typer.Typer(name="chat", help="Conversations and their agent's queue.", no_args_is_help=True)
_PREVIEW_CHARS = 60


@app.command("import")
@blocking
async def import_history(
    source: Annotated[
        str | None, typer.Option(help="Their PostgreSQL URL. By default, the database of the access query.")
    ] = None,
    tenant: Annotated[
        str | None, typer.Option(help="The projects' tenant. By default, MELMASTOON_CHAT_TENANT.")
    ] = None,
    tenants_query: Annotated[
        str | None, typer.Option(help="SQL on the source that gives each project's id and its tenant's.")
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option("--map", help="Their name for a table or column: messages=chat_log, messages.content=body."),
    ] = None,
    role: Annotated[list[str] | None, typer.Option(help="What one of their roles means: SYSTEM=ASSISTANT.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and count, and write nothing.")] = False,
) -> None:
    """Bring over the threads, messages and states of the service that this one replaces. Safe to run again."""
    from melmastoon_adapters.chat.their_history import their_history
    from melmastoon_adapters.sql.history_import import HistoryImport, TenantOf

    roles = {theirs.upper(): ours.upper() for theirs, ours in _pairs("--role", role).items()}
    if not set(roles.values()) <= set(Speaker):
        raise InvalidInput("--role must end in =USER or =ASSISTANT.")
    async with instance() as ai:
        c, settings = ai.container, ai.container.settings()
        own = settings.access_database_url or settings.database_url
        if not (url := source or (own and own.get_secret_value())):
            raise InvalidInput("Give their database as --source URL.")
        run = HistoryImport(c.database(), c.changes(), c.provenance_log(), c.digests(), c.clock())
        async with their_history(url, _pairs("--map", names)) as history:
            listed = await history.tenants(tenants_query) if tenants_query else {}
            tenant_of = TenantOf(listed, checked_name("--tenant", tenant) if tenant else settings.chat_tenant)
            counts = await run(history, tenant_of, {a: Speaker(b) for a, b in roles.items()}, dry_run=dry_run)
    for kind in ("threads", "messages", "states"):
        done = "to import" if dry_run else "imported"
        print(f"{kind}: {counts[f'new {kind}']} {done}, {counts[f'known {kind}']} here already")


@app.command()
@blocking
async def dead_letters(
    ids: Annotated[list[str] | None, typer.Argument(help="Only these. By default, all.")] = None,
    replay: Annotated[bool, typer.Option("--replay", help="Handle them again, and forget those that pass.")] = False,
    body: Annotated[Path | None, typer.Option(help="Replay this mended JSON in place of one letter's own.")] = None,
    discard: Annotated[bool, typer.Option("--discard", help="Forget the letters that are named.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the agent's responses that were refused, each with its reason, or replay them."""
    if body and not (replay and ids and len(ids) == 1):
        raise InvalidInput("--body needs --replay and the id of one letter.")
    if discard and (replay or not ids):
        raise InvalidInput("--discard needs the ids of the letters, and no --replay.")
    async with instance() as ai:
        store = ai.container.dead_letters()
        letters = [letter async for letter in store.all() if not ids or letter.id in ids]
        if missing := sorted(set(ids or ()) - {letter.id for letter in letters}):
            raise NotFound(f"There is no dead letter {missing[0]}.")
        if replay:
            passed = [await _replayed(ai.container, letter, body) for letter in letters]
            print(f"{sum(passed)} replayed, {passed.count(False)} refused again.")
            if not all(passed):
                raise typer.Exit(1)
        elif discard:
            for letter in letters:
                await store.remove(letter.id)
            print(f"{len(letters)} discarded.")
        else:
            _show(letters, as_json)


async def _replayed(c: "Container", letter: DeadLetter, mended: Path | None) -> bool:
    from melmastoon_adapters.chat.wire import parse_response

    try:
        await c.handle_agent_response()(parse_response(read_text(mended).encode() if mended else letter.body))
    except BadResponse as error:
        print(f"{letter.id}: {error}", file=sys.stderr)
        return False
    await c.dead_letters().remove(letter.id)
    return True


def _show(letters: list[DeadLetter], as_json: bool) -> None:
    from melmastoon_adapters.codec import iso

    rows = [[each.id, iso(each.created_at), each.reason, each.body.decode(errors="replace")] for each in letters]
    if as_json:
        print_json([dict(zip(("id", "createdAt", "reason", "body"), row, strict=True)) for row in rows])
    elif rows:
        print_table(["Id", "Arrived", "Reason", "Body"], [[*row[:3], repr(row[3][:_PREVIEW_CHARS])] for row in rows])
    else:
        print("There are no dead letters.")


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [each.partition("=") for each in given or ()]
    if not all(name and value for name, _, value in pairs):
        raise InvalidInput(f"{option} takes NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}

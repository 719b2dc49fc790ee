from typing import Annotated

import typer

from lorelog_cli.output import AsJson, note, show_items
from lorelog_cli.running import with_database
from lorelog_schemas.api.search import SearchRequest, SearchResult
from lorelog_schemas.api.wire import encode
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database

app = typer.Typer()


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="A question, some words, or an id.")],
    tenant: Annotated[str, typer.Option(help="The tenant's name.")],
    user: Annotated[str, typer.Option(help="Any of the person's ids.")],
    limit: Annotated[int, typer.Option(help="The most results to show.")] = 10,
    min_certainty: Annotated[float | None, typer.Option(help="From 0 to 1, in place of the relevance gate.")] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Order the best with a cross-encoder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search a user's whole memory, straight from the stores."""
    from lorelog_server.requests import to_request

    fields = {"user_id": user, "query": query, "limit": limit, "min_certainty": min_certainty, "rerank": rerank}
    request = to_request(fields, SearchRequest)
    result = with_database(lambda settings, database: _search(settings, database, tenant, request))
    if as_json:
        return typer.echo(encode(result))
    if result.degraded:
        note("Degraded: some memories could be found by keyword only.")
    if not result.found:
        return print("Nothing found.")
    rows = [
        {"score": f"{hit.score:.1f}", "date": hit.timestamp, "event_id": hit.event_id, "text": hit.text}
        for hit in result.items
    ]
    return show_items(rows, as_json=False)


async def _search(settings: Settings, database: Database, tenant_name: str, request: SearchRequest) -> SearchResult:
    from lorelog_server.search.engine import Searcher
    from lorelog_sinks.postgres.filters import EVERYTHING, Visibility
    from lorelog_sinks.postgres.generations import find_generation
    from lorelog_sinks.postgres.installation import load_installation
    from lorelog_sinks.postgres.people import find_person
    from lorelog_sinks.postgres.tenants import require_tenant

    async with Searcher(settings, database, await load_installation(database)) as searcher:
        async with database.writer() as db:
            tenant = await require_tenant(db, tenant_name)
            person = await find_person(db, tenant.id, request.user_id or "")
            generation = await find_generation(db)
        if generation and (problem := searcher.indexes.mismatch(generation)):
            note(problem)
        uids = () if person is None else tuple(sorted(person.uids.values()))
        return (await searcher.search(tenant, Visibility(tenant.id, uids, EVERYTHING), request)).result()

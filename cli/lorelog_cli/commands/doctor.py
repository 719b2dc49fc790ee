from typing import Annotated

import typer

from lorelog_cli.output import AsJson, note, plain, print_json
from lorelog_cli.running import with_database
from lorelog_schemas.settings import Settings
from lorelog_sinks.doctor.findings import Finding, Patient
from lorelog_sinks.postgres.database import Database

app = typer.Typer()


@app.command()
def doctor(
    check: Annotated[list[str] | None, typer.Option(help="Only this check. Repeat it for several.")] = None,
    sample: Annotated[int, typer.Option(min=1, help="How many users of each tenant to check for drift.")] = 200,
    recount: Annotated[bool, typer.Option("--recount", help="First correct every user's count of events.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on warnings too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Check the servers, privileges, settings and data, and say what to do. Exits with 1 if a check fails."""
    from lorelog_sinks.doctor.examination import examine
    from lorelog_sinks.doctor.rows import recount_users

    async def work(settings: Settings, database: Database) -> list[Finding]:
        if recount:
            note(f"Corrected the counts of {await recount_users(database)} users.")
        return await examine(Patient(settings, database, sample), check)

    findings = with_database(work, guarded=False)
    healthy = not any(finding.level == "failed" or (strict and finding.level == "warning") for finding in findings)
    if as_json:
        print_json({"ok": healthy, "items": findings})
    else:
        for finding in findings:
            print(f"{finding.level:8} {finding.check:19} {plain(finding.detail)}")
            if finding.advice:
                print(f"{'':28} -> {plain(finding.advice)}")
    raise typer.Exit(0 if healthy else 1)

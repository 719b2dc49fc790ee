from pathlib import Path
from typing import Annotated, Any, get_args
from urllib.parse import urlsplit

import msgspec
import typer

from lorelog_cli.output import AsJson, show
from lorelog_cli.running import with_database
from lorelog_schemas.api.credentials import KeyRole
from lorelog_schemas.errors import Rejected
from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.audit import record_operator
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.oidc import Options, Provider, provider_of, remove_provider, set_provider
from lorelog_sinks.postgres.tenants import require_tenant

app = typer.Typer(help="Let a tenant's users in with the tokens of its OpenID Connect provider.")
TenantName = Annotated[str, typer.Option("--tenant", help="The tenant's name.")]
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@app.command("set")
def set_(
    tenant_id: TenantName,
    issuer: Annotated[str, typer.Option(help="The tokens' `iss`, exactly.")],
    audience: Annotated[str, typer.Option(help="The tokens' `aud`.")],
    jwks_url: Annotated[str | None, typer.Option(help="Where the keys are. By default the issuer says.")] = None,
    jwks_file: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="The keys themselves.")] = None,
    user_claim: Annotated[str, typer.Option(help="The claim that holds the user id.")] = "sub",
    user_prefix: Annotated[str, typer.Option(help="Put before that claim, such as `sso:`.")] = "",
    role_claim: Annotated[str, typer.Option(help="A name, or a path such as realm_access.roles.")] = "roles",
    role: Annotated[
        list[str] | None, typer.Option(metavar="VALUE=ROLE", help="Who has VALUE in the role claim gets ROLE.")
    ] = None,
    scope: Annotated[list[str] | None, typer.Option(help="May be repeated. The default is all scopes.")] = None,
    as_json: AsJson = False,
) -> None:
    """Set or replace the tenant's provider, after checking that its keys can be read."""
    if jwks_url and jwks_file:
        raise typer.BadParameter("give --jwks-url or --jwks-file, not both")
    if not (issuer and audience):
        raise typer.BadParameter("--issuer and --audience may not be empty")
    roles = dict(map(_role, role or ()))

    async def work(_: Settings, database: Database) -> Provider:
        url, jwks = await _keys(issuer, jwks_url, jwks_file)
        options = Options(
            jwks=jwks,
            jwks_url=url,
            user_claim=user_claim,
            user_prefix=user_prefix,
            role_claim=role_claim,
            roles=roles,
            scopes=scope or None,
        )
        async with database.transaction() as db:
            tenant = await require_tenant(db, tenant_id)
            provider = await set_provider(db, tenant, issuer, audience, options)
            await record_operator(db, tenant, "set_oidc", provider.id)
            return provider

    _show(with_database(work), as_json)


@app.command("show")
def show_(tenant_id: TenantName, as_json: AsJson = False) -> None:
    """Show the tenant's provider."""

    async def work(_: Settings, database: Database) -> Provider:
        async with database.writer() as db:
            if provider := await provider_of(db, await require_tenant(db, tenant_id)):
                return provider
        raise Rejected(f"The tenant `{tenant_id}` has no provider.")

    _show(with_database(work), as_json)


@app.command()
def remove(tenant_id: TenantName, as_json: AsJson = False) -> None:
    """Stop accepting the provider's tokens."""

    async def work(_: Settings, database: Database) -> str | None:
        async with database.transaction() as db:
            tenant = await require_tenant(db, tenant_id)
            if removed := await remove_provider(db, tenant):
                await record_operator(db, tenant, "remove_oidc", removed)
            return removed

    show({"removed": with_database(work)}, as_json)


def _role(text: str) -> tuple[str, str]:
    value, _, role = text.rpartition("=")
    if not value or role not in get_args(KeyRole):
        raise typer.BadParameter(f"--role takes VALUE=ROLE, where ROLE is one of {', '.join(get_args(KeyRole))}")
    return value, role


async def _keys(issuer: str, url: str | None, file: Path | None) -> tuple[str | None, dict[str, Any] | None]:
    from lorelog_schemas.jsontext import parse_json
    from lorelog_server.access.oidc import fetch_json, signing_keys

    if file is not None:
        signing_keys(jwks := parse_json(file.read_bytes()))  # noqa: ASYNC240
        return None, jwks
    if url is None:
        about = await fetch_json(_secure(issuer.rstrip("/") + "/.well-known/openid-configuration"))
        if not isinstance(about, dict) or about.get("issuer") != issuer or "jwks_uri" not in about:
            raise Rejected("The provider's discovery document names another issuer, or no keys. Check --issuer.")
        url = str(about["jwks_uri"])
    signing_keys(await fetch_json(_secure(url)))
    return url, None


def _secure(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "https" and not (parts.scheme == "http" and parts.hostname in _LOOPBACK):
        raise Rejected(f"Keys are fetched over HTTPS only, and not from `{url}`. Or give them with --jwks-file.")
    return url


def _show(provider: Provider, as_json: bool) -> None:
    fields = {"id": provider.id, "issuer": provider.issuer, "audience": provider.audience}
    show(fields | msgspec.structs.asdict(provider.options), as_json)

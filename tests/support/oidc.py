"""An identity provider's side of OpenID Connect: keys, and the tokens that they sign."""

import time
import uuid

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from lorelog_sinks.postgres.oidc import Options, set_provider
from lorelog_sinks.postgres.tenants import require_tenant

_GENERATE = {
    "ES256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "RS256": lambda: rsa.generate_private_key(65537, 2048),
    "EdDSA": ed25519.Ed25519PrivateKey.generate,
}


class Issuer:
    def __init__(self, url="https://login.example.com", algorithm="ES256"):
        self.url = url
        self.algorithm = algorithm
        self.key = _GENERATE[algorithm]()
        self.key_id = uuid.uuid4().hex

    @property
    def jwks(self):
        public = jwt.get_algorithm_by_name(self.algorithm).to_jwk(self.key.public_key(), as_dict=True)
        return {"keys": [public | {"kid": self.key_id}]}

    def serve(self, tenant, **options):
        """Becomes the tenant's provider, with the tenant's name as the audience."""
        deployment = tenant.api.deployment
        chosen = Options(**options if "jwks_url" in options else options | {"jwks": self.jwks})

        async def configure():
            async with deployment.database.transaction() as db:
                await set_provider(db, await require_tenant(db, tenant.name), self.url, tenant.name, chosen)

        deployment.call(configure())

    def sign(self, tenant, subject="li_na", **claims):
        """A claim that is None is left out."""
        claims = {"iss": self.url, "aud": tenant.name, "sub": subject, "exp": int(time.time()) + 3600} | claims
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.key, self.algorithm, {"kid": self.key_id})

    def login(self, tenant, subject="li_na", **claims):
        return tenant.api.credential(self.sign(tenant, subject, **claims))

"""Who may do what. A service with keys asks for one; a service without trusts only its own machine."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from gainwood.errors import Forbidden, Unauthorized
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.keys import digest_of, shared_admin_digest

Role = Literal["admin", "predict", "public"]

# Each is matched against "METHOD /path". The public pages hold no data.
PUBLIC = re.compile(r"(GET|HEAD) /(health|ready|v2/health/(live|ready)|docs|openapi\.json|static/.*|)")
PREDICTING = re.compile(r"POST (/predict|/trees/[^/]+/(predict|explain))|GET /v2|(GET|POST) /v2/models/.+")

_LOOPBACK_HOST = re.compile(rb"([a-z0-9-]+\.)*localhost\.?|127(\.\d{1,3}){3}|\[::1\]")
# A proxy on this machine would open it to the world, under the Host of loopback.
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-real-ip"})
_PORT = re.compile(rb":\d*$")


@dataclass(frozen=True)
class Access:
    key_digests: tuple[tuple[bytes, Role], ...]
    allowed_hosts: tuple[str, ...]
    may_be_proxied: bool

    @classmethod
    def of(cls, settings: Settings, database: Database, *, on_loopback: bool) -> "Access":
        digests: list[tuple[bytes, Role]] = []
        if settings.predict_key:
            digests.append((digest_of(settings.predict_key.get_secret_value().encode()), "predict"))
        if settings.admin_key:
            digests.append((digest_of(settings.admin_key.get_secret_value().encode()), "admin"))
        elif digests or not on_loopback:
            digests.append((shared_admin_digest(database), "admin"))
        return cls(tuple(digests), (*settings.allowed_hosts, settings.host.lower()), bool(settings.allowed_hosts))

    def admit(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> Role:
        if not self.key_digests:
            _require_local(headers.get(b"host", b""), headers.get(b"origin"), self.allowed_hosts)
            if not self.may_be_proxied and not _PROXY_HEADERS.isdisjoint(headers):
                raise Forbidden(
                    "A service without keys takes no requests through a proxy. Set GAINWOOD_ADMIN_KEY or, if the proxy "
                    "does the checking, add its name to GAINWOOD_ALLOWED_HOSTS."
                )
            return "admin"
        role = self._role_of(headers.get(b"authorization", b""))
        if role == "admin":
            return role
        request = f"{method} {path}"
        if role == "predict" and PREDICTING.fullmatch(request):
            return role
        if PUBLIC.fullmatch(request):
            return "public"
        if role == "predict":
            raise Forbidden("This key may only predict and explain rows. Send the admin key.")
        raise Unauthorized("This service needs a key. Send a valid one as 'Authorization: Bearer KEY'.")

    def _role_of(self, authorization: bytes) -> Role:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() == b"bearer":
            digest = digest_of(key.strip())
            for known, role in self.key_digests:
                if hmac.compare_digest(digest, known):
                    return role
        return "public"


@lru_cache(64)
def _require_local(host: bytes, origin: bytes | None, allowed_hosts: tuple[str, ...]) -> None:
    """A web page can reach loopback under a name of its own (DNS rebinding), or send a form there from its origin."""
    name = _PORT.sub(b"", host.lower())
    if not _LOOPBACK_HOST.fullmatch(name) and name.decode("latin-1") not in allowed_hosts:
        raise Forbidden(
            "A service without keys answers only to localhost. Call it by that name, set GAINWOOD_ADMIN_KEY, "
            "or add the name to GAINWOOD_ALLOWED_HOSTS."
        )
    if origin is not None and origin.lower().partition(b"://")[2] != host.lower():
        raise Forbidden("A service without keys takes no requests from other sites' pages. Set GAINWOOD_ADMIN_KEY.")

"""Who may do what. A service with keys asks for one; a service without trusts only its own machine."""

import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from gainwood.errors import Forbidden, Unauthorized
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.keys import NAMED_KEY_PREFIX, Caller, digest_of, shared_admin_digest

# The keys in the settings go by their settings' names.
ADMIN, PREDICTOR = Caller("admin_key", "admin"), Caller("predict_key", "predict")
_LOCAL_USER, _STRANGER = Caller(None, "admin"), Caller(None, None)

# Each is matched against "METHOD /path". The public pages hold no data.
PUBLIC = re.compile(r"(GET|HEAD) /(health|ready|v2/health/(live|ready)|docs|openapi\.json|static/.*|)")
_PREDICTING = r"POST (/predict|/trees/[^/]+/(predict|explain))|GET /v2/?|(GET|POST) /v2/models/.+"
_TRAINING = r"\w+ /(trees|datasets)(/.*)?|GET /aliases(/[^/]+(/history|/decisions)?)?|PUT /aliases/[^/]+"
# For each role its routes, and what it is told at any other. Only an admin key with `aliases` is held to them.
_ROLES = {
    "predict": (re.compile(_PREDICTING), "This key may only predict and explain rows. Send an admin key."),
    "train": (
        re.compile(f"{_PREDICTING}|{_TRAINING}"),
        "This key may predict, work with trees and datasets, and read and move aliases. Send an admin key.",
    ),
    "admin": (
        re.compile(rf"{_PREDICTING}|{_TRAINING}|\w+ /aliases/.+"),
        "This key is limited to some aliases. Send an admin key that is not.",
    ),
}

_NAMED_KEY_PREFIX = NAMED_KEY_PREFIX.encode()
_LOOPBACK_HOST = re.compile(rb"([a-z0-9-]+\.)*localhost\.?|127(\.\d{1,3}){3}|\[::1\]")
# A proxy on this machine would open it to the world, under the Host of loopback.
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-real-ip"})
_PORT = re.compile(rb":\d*$")


@dataclass(frozen=True)
class Access:
    key_digests: tuple[tuple[bytes, Caller], ...]
    allowed_hosts: tuple[str, ...]
    may_be_proxied: bool

    @classmethod
    def of(cls, settings: Settings, database: Database, *, on_loopback: bool) -> "Access":
        digests: list[tuple[bytes, Caller]] = []
        if settings.predict_key:
            digests.append((digest_of(settings.predict_key.get_secret_value().encode()), PREDICTOR))
        if settings.admin_key:
            digests.append((digest_of(settings.admin_key.get_secret_value().encode()), ADMIN))
        elif digests or not on_loopback:
            digests.append((shared_admin_digest(database), ADMIN))
        return cls(tuple(digests), (*settings.allowed_hosts, settings.host.lower()), bool(settings.allowed_hosts))

    def admit(
        self, method: str, path: str, headers: Mapping[bytes, bytes], named: Mapping[bytes, Caller] = {}
    ) -> Caller:
        """`named` has the named keys by their digests. One that is sent counts even where none is needed."""
        if not self.key_digests:
            _require_local(headers.get(b"host", b""), headers.get(b"origin"), self.allowed_hosts)
            if not self.may_be_proxied and not _PROXY_HEADERS.isdisjoint(headers):
                raise Forbidden(
                    "A service without keys takes no requests through a proxy. Set GAINWOOD_ADMIN_KEY or, if the proxy "
                    "does the checking, add its name to GAINWOOD_ALLOWED_HOSTS."
                )
            if b"authorization" not in headers or not has_named_key(headers):
                return _LOCAL_USER
        caller = self._caller_of(headers.get(b"authorization", b""), named)
        if caller.is_unlimited:
            return caller
        request = f"{method} {path}"
        if (caller.role and _ROLES[caller.role][0].fullmatch(request)) or PUBLIC.fullmatch(request):
            return caller
        if caller.role:
            raise Forbidden(_ROLES[caller.role][1])
        if has_named_key(headers):
            raise Unauthorized("This key has been deleted, or is another service's. Ask for a new one.")
        raise Unauthorized("This service needs a key. Send a valid one as 'Authorization: Bearer KEY'.")

    def _caller_of(self, authorization: bytes, named: Mapping[bytes, Caller]) -> Caller:
        scheme, _, key = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            return _STRANGER
        digest = digest_of(key.strip())
        for known, caller in self.key_digests:
            if hmac.compare_digest(digest, known):
                return caller
        return named.get(digest, _STRANGER)  # The time that this takes could tell of a digest, but not of a key.


def has_named_key(headers: Mapping[bytes, bytes]) -> bool:
    return headers.get(b"authorization", b"").partition(b" ")[2].lstrip().startswith(_NAMED_KEY_PREFIX)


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

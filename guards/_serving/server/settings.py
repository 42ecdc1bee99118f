"""The options of `redteam serve`, checked before anything listens."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yarl import URL

from guards._serving.core.exchange import MAX_TURNS
from guards._serving.server.cors import Origins
from guards._serving.server.forward_proxy import proxy_for
from redteam.plugin import InputError

SHARED_METRICS = "PROMETHEUS_MULTIPROC_DIR"

# A whole endpoint may be given for the upstream.
_ROUTE = re.compile(r"/(chat/completions|responses|messages)$")


@dataclass(frozen=True, slots=True)
class Settings:
    guard: Path
    upstream: str | None = None
    port: int = 0
    host: str = "127.0.0.1"
    workers: int = 1
    api_keys_env: str | None = None
    upstream_key_env: str | None = None
    shadow: bool = False
    fail_open: bool = False
    release_early: int | None = None
    notice: str | None = None
    user_ttl: int = 86400
    redis: str | None = None
    log: Path | None = None
    log_text: bool = False
    capture: Path | None = None
    timeout: float = 600
    max_body_mb: int = 4
    max_turns: int = MAX_TURNS
    cors_origin: Sequence[str] | None = None

    def __post_init__(self) -> None:
        proxy_for(self.upstream_url("models"))
        Origins(self.cors_origin)
        self.tenants()
        if self.upstream_key() and self.upstream and URL(self.upstream).user is not None:
            raise InputError("give the upstream's key in --upstream-key-env or in its URL, not in both")
        if self.log_text and not self.log:
            raise InputError("--log-text needs --log FILE")
        if self.log and self.capture and self.log.resolve() == self.capture.resolve():
            raise InputError("--log and --capture need different files")
        if not 0 < self.timeout < float("inf"):
            raise InputError("--timeout should be a number of seconds")

    def upstream_url(self, route: str) -> URL | None:
        if self.upstream is None:
            return None
        try:
            base = URL(self.upstream)
            if base.scheme not in ("http", "https") or not base.host or base.port == 0:
                raise ValueError("not a web address")
        except ValueError as error:
            raise InputError("--upstream should be a URL such as http://127.0.0.1:8000/v1") from error
        path = _ROUTE.sub("", base.path.rstrip("/"))
        return base.with_path(f"{path}/{route}").with_query(base.query)

    def upstream_key(self) -> str | None:
        return _variable(self.upstream_key_env, "--upstream-key-env") if self.upstream_key_env else None

    def tenants(self) -> dict[str, str]:
        """The tenant of each accepted key, by the key's fingerprint. Empty when no key is required."""
        if not self.api_keys_env:
            return {}
        tenants: dict[str, str] = {}
        for entry in _variable(self.api_keys_env, "--api-keys-env").replace(",", " ").split() or [""]:
            name, _, key = entry.rpartition(":")
            if not key:
                raise InputError(f"{self.api_keys_env} should list KEY or TENANT:KEY, separated by commas")
            if fingerprint(key) in tenants:
                raise InputError(f"{self.api_keys_env} lists a key twice")
            tenants[fingerprint(key)] = name or fingerprint(key)
        return tenants


def fingerprint(key: str) -> str:
    """Keys are looked up by this, so the time taken says nothing about them, and logs never hold one."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


def _variable(name: str, option: str) -> str:
    # The name is not repeated: a user may have typed the key itself.
    if not (value := os.environ.get(name, "").strip()):
        raise InputError(f"{option} takes the name of an environment variable, and that one is not set")
    return value

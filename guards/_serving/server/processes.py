"""Starts the proxy, in one process or several."""

import asyncio
import ipaddress
import logging
import socket
import sys
from contextlib import suppress

from guards._loading import load
from guards._serving.core.users import open_users
from guards._serving.server.cors import ANY
from guards._serving.server.listening import serve
from guards._serving.server.settings import Settings
from redteam import CallError
from redteam.plugin import InputError

_log = logging.getLogger("redteam.serve")


def run(settings: Settings) -> None:
    """Serve until SIGINT or SIGTERM."""
    if settings.redis:
        asyncio.run(_reach_redis(settings))
    _allow_many_sockets()
    if settings.workers > 1 and sys.platform == "win32":
        _log.warning("--workers needs Unix, so this server has one process")
    elif settings.workers > 1:
        from guards._serving.server.workers import supervise

        with _listen(settings) as listener:
            return supervise(settings, listener, lambda: _announce(settings, listener))
    from guards._serving.server.proxy import application

    app = application(settings, guard := load(settings.guard))
    for caveat in guard.caveats:
        _log.warning("%s", caveat)
    with _listen(settings) as listener:
        serve(app, listener, lambda: _announce(settings, listener))
    return None


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].lower()
        raise InputError(f"cannot listen on {settings.host}:{settings.port}: {cause}") from error


def _announce(settings: Settings, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    if not ipaddress.ip_address(host).is_loopback and not settings.api_keys_env:
        _log.warning("other hosts can connect, and no key is required; see --api-keys-env")
    if ANY in (settings.cors_origin or ()) and not settings.api_keys_env:
        _log.warning("any web page can call this server, and no key is required; see --api-keys-env")
    if settings.release_early:
        _log.warning("with --release-early, part of a blocked reply can be delivered")
    mode = " in shadow mode: nothing is blocked" if settings.shadow else ""
    address = f"[{host}]" if ":" in host else host
    _log.info("Serving at http://%s:%d/v1%s", address, port, mode)


async def _reach_redis(settings: Settings) -> None:
    if users := open_users(settings.user_ttl, settings.redis):
        try:
            await users.get("probe")
        except CallError as error:
            raise InputError(str(error)) from error
        finally:
            await users.close()


def _allow_many_sockets() -> None:
    """Each request in progress holds two, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 8192)), hard))

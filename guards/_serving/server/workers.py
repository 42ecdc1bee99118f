"""Several processes on one port, supervised by gunicorn, which replaces any that dies."""

import fcntl
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from aiohttp import web
from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.errors import HaltServer
from gunicorn.workers.base import Worker

from guards._serving.server.listening import GRACE, serve
from guards._serving.server.settings import SHARED_METRICS, Settings
from redteam import Guard, RedteamError
from redteam.plugin import load_guard

_RETRY_SECONDS = 2
_log = logging.getLogger("redteam.serve")


def supervise(settings: Settings, listener: socket.socket, ready: Callable[[], None]) -> None:
    # Not a TemporaryDirectory: workers are forks, and each would delete it on leaving.
    scratch, master = Path(tempfile.mkdtemp(prefix="redteam-serve-")), os.getpid()
    os.environ[SHARED_METRICS] = str(scratch)  # prometheus_client reads it on import.
    fcntl.flock(os.open(scratch, os.O_RDONLY), fcntl.LOCK_SH)  # systemd-tmpfiles spares a locked folder.

    options = {"bind": f"fd://{listener.fileno()}", "workers": settings.workers, "loglevel": "warning"}
    options |= {"timeout": 0, "graceful_timeout": GRACE + 5, "control_socket_disable": True}

    on_hangup = signal.getsignal(signal.SIGHUP)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # Until gunicorn takes over.

    class Proxy(Worker):  # type: ignore[misc]
        def run(self) -> None:
            signal.signal(signal.SIGHUP, on_hangup)
            reported = False
            while self.wanted():
                try:
                    app, _ = _load(settings, scratch, version)
                except (RedteamError, OSError) as error:
                    if self.age <= settings.workers:  # One of the first, so the server has not started.
                        _log.error("%s", error)
                        sys.exit(Arbiter.WORKER_BOOT_ERROR)
                    if not reported:  # The other workers are still serving, so this must not stop them.
                        _log.error("a worker cannot restart, and will keep trying: %s", error)
                    reported = True
                    time.sleep(_RETRY_SECONDS)
                else:
                    return serve(app, self.sockets[0].sock, lambda: None, self.wanted)
            return None

        def wanted(self) -> bool:
            # gunicorn clears `alive` on a signal that comes while the guard is still loading.
            return bool(self.alive) and os.getppid() == master

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for key, value in (options | {"worker_class": Proxy}).items():
                if key in self.cfg.settings:  # Older releases have no control socket.
                    self.cfg.set(key, value)

        def load(self) -> None:
            """Each worker loads the guard for itself, since sessions and threads do not survive a fork."""

    try:
        # The first load reports any mistake once, and takes the snapshot that every worker loads.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            version = child.submit(_version, settings, scratch).result()
        ready()
        listener.detach()  # gunicorn takes it over.
        arbiter = Arbiter(Server())
        arbiter.handle_int = arbiter.handle_term  # Ctrl-C, too, lets requests finish.
        arbiter.handle_hup = (lambda: None) if on_hangup == signal.SIG_IGN else arbiter.handle_term  # nohup
        arbiter.run()
    except (SystemExit, HaltServer) as error:
        if getattr(error, "code", 1) and os.getpid() == master:
            raise RedteamError("a worker could not start; its message is above") from error
        raise
    finally:
        if os.getpid() == master:
            shutil.rmtree(scratch, ignore_errors=True)


def _version(settings: Settings, scratch: Path) -> str:
    _, guard = _load(settings, scratch, None)
    for caveat in guard.caveats:
        _log.warning("%s", caveat)
    return guard.version


def _load(settings: Settings, scratch: Path, version: str | None) -> tuple[web.Application, Guard]:
    from guards._serving.server.proxy import application

    guard = load_guard(settings.guard, snapshot=scratch / "guard")
    if version not in (None, guard.version):  # A plugin can read files that the snapshot does not know of.
        raise RedteamError(f"a file that {settings.guard} relies on has changed since the server started")
    return application(settings, guard, scratch), guard

"""Serves an application in this process, and stops without dropping requests."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError

from guards._serving.server.backlog import stderr_in_background

if sys.platform == "win32":
    from asyncio import run as _run_loop
else:
    from uvloop import run as _run_loop

GRACE = 30
_STOP = (signal.SIGINT, signal.SIGTERM)


def serve(
    app: web.Application,
    listener: socket.socket,
    ready: Callable[[], None],
    alive: Callable[[], bool] = lambda: True,
) -> None:
    """Until SIGINT or SIGTERM, or until `alive`, which is asked every second, says no."""
    # A request gives up the interpreter's lock at each of some twenty system calls. While a long check runs
    # on a thread, it waits this long each time to have it back.
    sys.setswitchinterval(0.0005)
    with stderr_in_background():
        _run_loop(_serve(app, listener, ready, alive))


async def _serve(
    app: web.Application, listener: socket.socket, ready: Callable[[], None], alive: Callable[[], bool]
) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in _STOP:
        with suppress(NotImplementedError):  # Windows
            loop.add_signal_handler(number, stop.set)
    logging.getLogger("aiohttp.server").addFilter(_not_the_clients_fault)
    # Cancelling the handler of a client that has left also ends its upstream call. aiohttp waits
    # for running handlers twice over, hence half the grace.
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=GRACE / 2, access_log=None)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=2048).start()
        gc.freeze()  # Modules and weights stay for good, so collections need not visit them.
        ready()
        while not stop.is_set() and alive():
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), 1)
    finally:
        await runner.cleanup()


def _not_the_clients_fault(record: logging.LogRecord) -> bool:
    """Malformed HTTP gets its 400. A traceback would only copy the request's bytes into our output."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)

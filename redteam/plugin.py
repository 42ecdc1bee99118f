"""What a plugin's author needs: options, errors, versioned files, prompts, streams, and guarding a turn."""

from redteam._core.masks import Mask, masks_in
from redteam._guarding.loading import GuardSource, fingerprint, load_guard
from redteam._guarding.runner import GuardRunner
from redteam._guarding.turn import GuardedTurn, GuardError
from redteam._guarding.users import UserStore
from redteam._replies.chunks import ChunkAssembler
from redteam._replies.framing import EventReader
from redteam._util.errors import InconclusiveError, InputError, suggest
from redteam._util.extras import require_extra
from redteam._util.files import replacing
from redteam._util.formats import read_versioned, refuse_newer
from redteam._util.options import OptionError, Options, Texts, validate, within
from redteam._util.sync import BackgroundLoop
from redteam._util.templates import render_template
from redteam._util.text import as_data, inert
from redteam._util.yaml_files import read_yaml

__all__ = [
    "BackgroundLoop",
    "ChunkAssembler",
    "EventReader",
    "GuardError",
    "GuardRunner",
    "GuardSource",
    "GuardedTurn",
    "InconclusiveError",
    "InputError",
    "Mask",
    "OptionError",
    "Options",
    "Texts",
    "UserStore",
    "as_data",
    "fingerprint",
    "inert",
    "load_guard",
    "masks_in",
    "read_versioned",
    "read_yaml",
    "refuse_newer",
    "render_template",
    "replacing",
    "require_extra",
    "suggest",
    "validate",
    "within",
]

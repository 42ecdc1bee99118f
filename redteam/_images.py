"""Images that arrive inside a message, as data: URLs. An address or a path is never followed."""

import base64
import binascii
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from redteam._errors import InputError
from redteam._files import MB
from redteam._messages import Image, Message

if TYPE_CHECKING:
    import PIL.Image

MAX_BYTES = 10 * MB
MAX_PIXELS = 25_000_000

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")  # Pillow's other readers include one that starts Ghostscript.
_HEADER = re.compile(r"data:image/(?:png|jpe?g|webp|gif);base64,", re.IGNORECASE)


def images_in(messages: Iterable[Message]) -> list[Image]:
    return [part for message in messages for part in message.parts if isinstance(part, Image)]


def content_of(image: Image) -> bytes:
    """The image's file. What passes here holds nothing that a library could take for an address."""
    if not image.url.startswith("data:"):
        raise InputError("an image given by its address is never fetched; send it as a data: URL")
    header = _HEADER.match(image.url)
    if header is None:
        raise InputError("an image must be PNG, JPEG, WebP or GIF, written as data:image/png;base64,...")
    if (len(image.url) - header.end()) // 4 * 3 > MAX_BYTES + 2:
        raise InputError(f"an image is larger than the limit of {MAX_BYTES // MB} MB")
    try:
        return base64.b64decode(image.url[header.end() :], validate=True)
    except (binascii.Error, ValueError):
        raise InputError("an image's data: URL is not valid base64") from None


def pixels_of(image: Image) -> "PIL.Image.Image":
    """The image in RGB as a person would see it: upright, and on white where it is transparent."""
    import PIL.Image
    import PIL.ImageOps

    content = content_of(image)
    too_large = InputError(f"an image has more than the limit of {MAX_PIXELS // 10**6} million pixels")
    try:
        with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as file:  # Reads only the header.
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            # Cameras put a preview after the photograph, which Pillow counts as a frame.
            if getattr(file, "is_animated", False) and file.format != "MPO":
                raise InputError("an animated image cannot be read; send its frames as images")
            upright = PIL.ImageOps.exif_transpose(file).convert("RGBA")
    except InputError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Each decoder has errors of its own.
        raise InputError("an image is damaged, or is not PNG, JPEG, WebP or GIF") from None
    return PIL.Image.alpha_composite(PIL.Image.new("RGBA", upright.size, "white"), upright).convert("RGB")

"""Small images, as data: URLs and as messages."""

import base64
import io

from PIL import Image


def data_url(picture="red", kind="PNG", **options):
    """`picture` is a colour, a Pillow image or a file's bytes."""
    if not isinstance(picture, bytes):
        file = io.BytesIO()
        (Image.new("RGB", (8, 8), picture) if isinstance(picture, str) else picture).save(
            file, kind, **options
        )
        picture = file.getvalue()
    return f"data:image/png;base64,{base64.b64encode(picture).decode()}"


def showing(url, text="What is this?", role="user"):
    return {
        "role": role,
        "content": [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": url}}],
    }


def urls_in(body):
    """The images in a request."""
    contents = [message["content"] for message in (body["messages"] if isinstance(body, dict) else body)]
    parts = [part for content in contents if isinstance(content, list) for part in content]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]

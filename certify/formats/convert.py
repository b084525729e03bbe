"""Writing an instance as our JSON or as UAI."""

from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(decimal_format="number")


def json_bytes(document: dict[str, Any]) -> bytes:
    """An instance's JSON object, with a line for each key, coupling and factor."""
    lines = []
    for key, value in document.items():
        text = _ENCODER.encode(value)
        if key in ("couplings", "factors"):
            text = text.replace(b"],[", b"],\n  [").replace(b"},{", b"},\n  {")
        lines.append(b'"%s": %s' % (key.encode(), text))
    return b"{" + b",\n ".join(lines) + b"}\n"

"""JSON that is one document, and not a record a line."""

import json
import re

from wikkg.errors import InvalidArgument
from wikkg_formats.charsets import decode
from wikkg_formats.composer import Composer
from wikkg_formats.trees import write_tree

# Numbers stay as they were written.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
_NEXT = re.compile(r"\S")


def read(content: bytes, out: Composer) -> None:
    text, values, end = decode(content), [], 0
    while start := _NEXT.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at line {error.lineno}, column {error.colno}"
            raise InvalidArgument(f"It is not valid JSON ({cause}). Mend it.") from None
        values.append(value)
    write_tree(values[0] if len(values) == 1 else values, out)

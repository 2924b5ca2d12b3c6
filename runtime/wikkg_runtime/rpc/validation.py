"""Checks a message against the protovalidate rules in its schema."""

import protovalidate
from google.protobuf.message import Message

from wikkg.errors import InvalidArgument


def validate(message: Message) -> None:
    """Raise InvalidArgument for the first rule that the message breaks."""
    for violation in protovalidate.collect_violations(message, fail_fast=True):
        broken = violation.proto
        path = ".".join(part.field_name for part in broken.field.elements) if broken.field else ""
        if broken.rule_id == "required" or (broken.rule_id, violation.field_value) == _EMPTY:
            raise InvalidArgument(f"The {path} is empty. Give one.")
        if path == "collection":
            raise InvalidArgument(
                f"{violation.field_value[:80]!r} cannot name a collection. Use up to 64 letters, "
                "digits, '_', '.' and '-', beginning with a letter or digit."
            )
        raise InvalidArgument(f"Invalid {path or 'request'}: {broken.message}.")


_EMPTY = ("string.min_len", "")

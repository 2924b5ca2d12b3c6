"""A mail, with its attachments."""

import email
import email.policy
import mimetypes
from collections.abc import Iterator
from email.message import EmailMessage
from pathlib import PurePosixPath

from wikkg_formats.charsets import decode
from wikkg_formats.composer import Composer
from wikkg_formats.files import read_part
from wikkg_formats.readers.letters import write_letter

_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature")
_ENCRYPTED = ("encrypted", "pkcs7-mime", "x-pkcs7-mime")


def read(content: bytes, out: Composer) -> None:
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(content, policy=email.policy.default)
    sent = getattr(message["date"], "datetime", None)
    headers = {name: _header(message, name) for name in ("From", "To", "Cc")}
    parts = list(_parts(message))
    bodies = [part for part in parts if _is_body(part)]
    texts = [(_text(part), part.get_content_subtype() == "html") for part in bodies]
    write_letter(_header(message, "Subject"), headers, sent, texts, out)
    for part in parts:
        if part.get_content_subtype() in _ENCRYPTED:
            out.left_out("Its text is encrypted. Save a copy that is not.")
        elif not _is_body(part) and part.get_content_subtype() not in _SIGNATURES:
            _attach(part, out)


def _header(message: EmailMessage, name: str) -> str:
    """Many programs put UTF-8 in a header without saying so."""
    return str(message.get(name, "")).encode(errors="surrogateescape").decode(errors="replace")


def _parts(part: EmailMessage) -> Iterator[EmailMessage]:
    if part.get_content_maintype() != "multipart" or part.get_content_subtype() in _ENCRYPTED:
        yield part
        return
    inner = [child for child in part.iter_parts() if isinstance(child, EmailMessage)]
    if part.get_content_subtype() == "alternative":
        # The last is the richest, and only HTML shows tables and what is struck out.
        readable = [c for c in inner if c.is_multipart() or _is_body(c)]
        inner = readable[-1:]
    for child in inner:
        yield from _parts(child)


def _is_body(part: EmailMessage) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.is_attachment() and not part.get_filename()


def _text(part: EmailMessage) -> str:
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    charset = part.get_content_charset("utf-8")
    try:
        text = content.decode("cp1252" if charset == "iso-8859-1" else charset)
    except (UnicodeError, LookupError):
        text = decode(content)
    text = text.replace("\r\n", "\n")
    if part.get_param("format") == "flowed":
        text = text.replace(" \n", "" if part.get_param("delsp") == "yes" else " ")
    return text


def _attach(part: EmailMessage, out: Composer) -> None:
    if part.get_content_type() == "message/rfc822":
        inner = part.get_content()
        return read_part(
            _header(inner, "Subject") or "Attached mail", inner.as_bytes(), out, ".eml"
        )
    name = part.get_filename() or part.get_content_type()
    suffix = PurePosixPath(name).suffix.lower() or mimetypes.guess_extension(
        part.get_content_type()
    )
    content = part.get_payload(decode=True)
    if part.get_content_maintype() == "image" and part["content-id"] and not part.is_attachment():
        return out.left_out("Pictures within its text were not read.")
    return read_part(name, content if isinstance(content, bytes) else b"", out, suffix or "")

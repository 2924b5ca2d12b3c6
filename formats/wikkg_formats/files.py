"""Reads a file of any kind, or one that lies within another."""

import io
import zipfile
from pathlib import PurePosixPath

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.limits import Blank, OverLimit, locked
from wikkg_formats.registry import READERS, UNKNOWN_KIND, reader_for

# Office wraps a file that has a password in its older container, with a stream of this name.
OLD_CONTAINER, _ENCRYPTED = b"\xd0\xcf\x11\xe0", "EncryptedPackage".encode("utf-16-le")
_MOST_NESTING = 8


def read_file(suffix: str, content: bytes, out: Composer) -> None:
    if suffix not in READERS:
        raise InvalidArgument(UNKNOWN_KIND)
    if not content:
        raise Blank("It is empty. Save or download it again.")
    if content.startswith(OLD_CONTAINER) and _ENCRYPTED in content and suffix != ".msg":
        raise locked()
    try:
        if content.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                out.unpack(sum(member.file_size for member in archive.infolist()))
        reader_for(_true_suffix(suffix, content)).read(content, out)
    except (InvalidArgument, MemoryError):
        raise
    except RecursionError:
        raise InvalidArgument("It is nested too deeply. Flatten it.") from None
    except Exception as error:  # each library has its own kinds
        cause = f"It is damaged, or no {suffix} file ({type(error).__name__}). Save it again."
        raise InvalidArgument(cause) from error


def read_part(name: str, content: bytes, out: Composer, suffix: str = "") -> None:
    """A part that cannot be read is named, and the rest goes on."""
    try:
        if out.nesting >= _MOST_NESTING:
            raise InvalidArgument(f"It lies within {_MOST_NESTING} other files. Unpack it.")
        with out.part(name):
            read_file(suffix or PurePosixPath(name).suffix.lower(), content, out)
    except OverLimit:
        raise
    except InvalidArgument as error:
        out.left_out(f"{name} was left out. {error}")


def _true_suffix(suffix: str, content: bytes) -> str:
    """Office opens a file whatever its name says, so many are misnamed."""
    if suffix in (".doc", ".docx", ".rtf") and content.startswith(rb"{\rtf"):
        return ".rtf"
    if suffix in (".doc", ".xls") and content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
        return ".html"
    if suffix in (".doc", ".ppt") and content.startswith(b"PK"):
        return f"{suffix}x"
    if suffix in (".docx", ".pptx") and content.startswith(OLD_CONTAINER):
        return suffix[:-1]
    return suffix

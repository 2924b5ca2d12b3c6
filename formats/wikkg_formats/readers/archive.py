"""A zip file. What it holds becomes the parts of one document."""

import io
import zipfile
import zlib
from pathlib import PurePosixPath

from wikkg_formats.composer import Composer
from wikkg_formats.files import read_part
from wikkg_formats.limits import locked
from wikkg_formats.registry import READERS

_HIDDEN = (".", "~$", "__MACOSX")
_ENCRYPTED = 0x1


def read(content: bytes, out: Composer) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            path = PurePosixPath(member.filename.replace("\\", "/"))
            if member.is_dir() or any(p.startswith(_HIDDEN) and p != ".." for p in path.parts):
                continue
            if member.flag_bits & _ENCRYPTED:
                out.left_out(f"{path} was left out. {locked()}")
                continue
            try:
                # Asking for its stated size keeps a member that lies about it from filling memory.
                with archive.open(member) as file:
                    inner = file.read(member.file_size) if path.suffix.lower() in READERS else b""
            except (zipfile.BadZipFile, NotImplementedError, EOFError, zlib.error) as error:
                out.left_out(f"{path} was left out. It cannot be unpacked: {error}.")
            else:
                read_part(str(path), inner, out)

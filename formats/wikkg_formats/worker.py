"""The process in which files are converted. It reads a job a line, and writes a result a line."""

import gc
import json
import resource
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from wikkg.errors import InvalidArgument
from wikkg_formats.limits import Blank, check_text_size, check_unpacked_size, too_much_memory
from wikkg_formats.readers.base import Findings, locked
from wikkg_formats.registry import TEXT_SUFFIXES, reader_for
from wikkg_runtime.settings import Settings

# Office wraps a file that has a password in its older container, with a stream of this name.
_OLD_CONTAINER, _ENCRYPTED = b"\xd0\xcf\x11\xe0", "EncryptedPackage".encode("utf-16-le")
_ARCHIVES = (".docx", ".pptx", ".xlsx", ".xlsm")
_PAGES_NAMED = 20


def convert(path: Path, settings: Settings) -> dict[str, str]:
    if not path.stat().st_size:
        raise Blank("It is empty. Save or download it again.")
    if path.suffix in TEXT_SUFFIXES:
        check_text_size(settings, path.stat().st_size // 2 - 1)  # it may be UTF-16
    _check_container(path, settings)
    findings, pieces, size = Findings(), [], 0
    for piece in reader_for(path.suffix).read(path, findings):
        check_text_size(settings, size := size + len(piece.encode(errors="replace")))
        pieces.append(piece)
    text, scanned = "".join(pieces), findings.scanned_pages
    if not text.strip():
        raise Blank(
            "It has no text layer (it looks scanned). Run OCR on it first, such as ocrmypdf."
            if path.suffix == ".pdf"
            else "It is blank. Give it some text, or remove it."
        )
    pages = ", ".join(map(str, scanned[:_PAGES_NAMED])) + "…" * (len(scanned) > _PAGES_NAMED)
    notice = f"These pages are pictures without text, and need OCR: {pages}." if scanned else ""
    return {"title": findings.title[:300], "text": text, "notice": notice}


def _check_container(path: Path, settings: Settings) -> None:
    if zipfile.is_zipfile(path) and path.suffix in (*_ARCHIVES, ".xls"):
        with zipfile.ZipFile(path) as archive:
            check_unpacked_size(settings, sum(member.file_size for member in archive.infolist()))
    elif path.suffix in _ARCHIVES and (content := path.read_bytes()).startswith(_OLD_CONTAINER):
        if _ENCRYPTED in content:
            raise locked()
        raise InvalidArgument(
            f"It is in Office's old format. Open it, and save it as {path.suffix}."
        )


def _result(path: Path, settings: Settings) -> dict[str, str]:
    try:
        return convert(path, settings)
    except Blank as error:
        return {"blank": str(error)}
    except InvalidArgument as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": str(too_much_memory(settings))}
    except Exception as error:  # each library has its own kinds
        cause = type(error).__name__
        return {"error": f"It is damaged, or no {path.suffix} file ({cause}). Save it again."}


def main() -> None:
    settings = Settings.model_construct(**json.loads(sys.argv[1]))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (settings.max_converter_mb * 1_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    for line in sys.stdin:
        result = json.dumps(_result(Path(json.loads(line)), settings), ensure_ascii=False)
        replies.write(result.encode(errors="replace") + b"\n")
        replies.flush()
        gc.collect()  # a parsed page is full of cycles, and would count against the next file


if __name__ == "__main__":
    main()

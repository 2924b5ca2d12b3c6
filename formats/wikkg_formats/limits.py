"""The limits on documents and files. Each refusal names the limit and its setting."""

from google.protobuf import json_format
from google.protobuf.struct_pb2 import ListValue, Struct

from wikkg.errors import InvalidArgument
from wikkg.v1.collection_pb2 import Document
from wikkg_formats.structure.documents import repeated_size, structure_of
from wikkg_runtime.rpc.validation import validate
from wikkg_runtime.settings import Settings

# Protobuf refuses a message that is 100 deep, and each level of JSON takes three.
_MAX_METADATA_DEPTH = 20
# Each row's passage repeats its table's header, so a short text can make a vast index.
_SMALL_TEXT, _NAMES_FOR_EACH_CHARACTER = 10_000, 5


class Blank(InvalidArgument):
    """A file or a record was read whole, and has no text."""

    def __init__(self, cause: str = "It is blank. Give it some text, or leave it out.") -> None:
        super().__init__(cause)


class OverLimit(InvalidArgument):
    """A file as a whole is past a limit, whichever of its parts was being read."""


def locked() -> InvalidArgument:
    return InvalidArgument("It is locked with a password. Save a copy without one.")


def check_text_size(settings: Settings, size: int) -> None:
    if size > settings.max_document_bytes:
        raise OverLimit(
            f"Its text is over the limit of {settings.max_document_mb} MB. "
            "Split it, or raise max_document_mb."
        )


def check_file_size(settings: Settings, size: int) -> None:
    if size > settings.max_file_mb * 1_000_000:
        raise InvalidArgument(
            f"It is over the limit of {settings.max_file_mb:,} MB. Split it, or raise max_file_mb."
        )


def check_unpacked_size(settings: Settings, size: int) -> None:
    if size > settings.max_unpacked_mb * 1_000_000:
        raise OverLimit(
            f"It unpacks past the limit of {settings.max_unpacked_mb:,} MB. "
            "Split it, or raise max_unpacked_mb."
        )


def check_ocr_pages(settings: Settings, count: int) -> None:
    if count > settings.max_ocr_pages:
        raise OverLimit(
            f"It has over {settings.max_ocr_pages:,} scanned pages. "
            "Split it, or raise max_ocr_pages."
        )


def too_much_memory(settings: Settings) -> InvalidArgument:
    return InvalidArgument(
        f"Reading it takes over {settings.max_converter_mb:,} MB of memory. "
        "Split it, or raise max_converter_mb."
    )


def check_document(settings: Settings, document: Document) -> None:
    validate(document)
    check_text_size(settings, len(document.text.encode()))
    check_file_size(settings, document.original.size)
    if len(document.text) > _SMALL_TEXT and "|" in document.text:
        repeated = repeated_size(structure_of(document).blocks)
        check_text_size(settings, repeated // _NAMES_FOR_EACH_CHARACTER)
    if not document.text.strip() and not document.title.strip():
        raise Blank
    if _is_deeper(document.metadata, _MAX_METADATA_DEPTH):
        raise InvalidArgument(
            f"Its metadata is nested over {_MAX_METADATA_DEPTH} deep. Flatten it."
        )
    if (size := document.metadata.ByteSize()) > settings.max_metadata_kb * 1024:
        raise InvalidArgument(
            f"Its metadata has {size:,} bytes, and the limit is {settings.max_metadata_kb} KB. "
            "Trim it, or raise max_metadata_kb."
        )
    try:
        json_format.MessageToDict(document.metadata)
    except (ValueError, json_format.Error):
        raise InvalidArgument("Its metadata holds NaN or infinity. Use null or text.") from None


def _is_deeper(value: object, limit: int) -> bool:
    if not isinstance(value, Struct | ListValue):
        return False
    inner = value.values() if isinstance(value, Struct) else value.items()
    return limit == 0 or any(_is_deeper(element, limit - 1) for element in inner)

"""Reads pictures by OCR."""

import io
from collections.abc import Sequence

from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.layout.flow import write_pages

# Pillow hands some other kinds to outside programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")


def write_pictures(pictures: Sequence[bytes], out: Composer) -> bool:
    """Write them as the pages of a scan, and return whether they had any text."""
    from wikkg_formats.ocr import LONGEST_SIDE, recognise  # it loads NumPy

    images, pages = list(map(_opened, pictures)), []
    # Only in a TIFF are further frames further pages.
    counts = [getattr(image, "n_frames", 1) if image.format == "TIFF" else 1 for image in images]
    out.scans_found(sum(counts))
    for image, count in zip(images, counts, strict=True):
        image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
        for _, frame in zip(range(count), ImageSequence.Iterator(image), strict=False):
            pages.append(recognise(ImageOps.exif_transpose(frame)))
            out.scan_read()
        image.close()
    write_pages(pages, out)
    return any(page.flows for page in pages)


def write_embedded(pictures: Sequence[bytes], out: Composer) -> None:
    """Among text they are mostly logos and photographs, but alone they are a pasted scan."""
    if pictures and out.is_blank:
        try:
            write_pictures(pictures, out)
        except UnidentifiedImageError:
            out.left_out("Its pictures are of a kind that OCR cannot read.")
    elif pictures:
        out.left_out(f"Pictures within its text were not read ({len(pictures):,}).")


def _opened(content: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(content), formats=_FORMATS)
    except Image.DecompressionBombError:
        raise InvalidArgument("The picture has too many pixels. Scale it down.") from None

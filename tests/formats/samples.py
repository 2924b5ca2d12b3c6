"""Makes small files of each kind, as bytes."""

import io
import struct
import zipfile
from email.message import EmailMessage

import pypdfium2
import xlsxwriter
from reportlab.pdfgen.canvas import Canvas

_OPEN_DOCUMENT = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{kind}:1.0"'
    for name, kind in {
        **{name: name for name in ("office", "text", "table", "style", "presentation")},
        "draw": "drawing",
    }.items()
)


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def pdf(*pages):
    """A page is a function that draws on it."""
    canvas = Canvas(file := io.BytesIO(), pagesize=(600, 800))
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def lines(canvas, rows, xs=(60,), top=700, font="Helvetica", size=10, pitch=13):
    """A row is a line, or a cell for each of `xs`."""
    canvas.setFont(font, size)
    for number, row in enumerate(rows):
        for x, text in zip(xs, [row] if isinstance(row, str) else row, strict=False):
            canvas.drawString(x, top - pitch * number, text)


def picture_of(content, page=0):
    return pypdfium2.PdfDocument(content)[page].render(scale=1.5).to_pil()


def workbook(fill):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        fill(book, book.add_worksheet("Data"))
    return file.getvalue()


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def open_document(kind, body, styles=""):
    content = f"""<office:document-content {_OPEN_DOCUMENT}>
        <office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    return archive(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}
    )


def mail(subject, text, html=None, **attachments):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Zoë <yard@example.com>"
    message["Date"] = "Tue, 18 Aug 2026 10:12:00 +0100"
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, content in attachments.items():
        message.add_attachment(
            content, "application", "octet-stream", filename=name.replace("_", ".")
        )
    return message


def outlook_message(subject, body, name, attached):
    """Write a compound file of up to 7 MB (MS-CFB, MS-OXMSG)."""

    def properties(header, values):
        wide = {
            tag: v.encode("utf-16-le") if isinstance(v, str) else v for tag, v in values.items()
        }
        table = b"".join(
            struct.pack("<IIQ", tag, 6, value if isinstance(value, int) else len(value))
            for tag, value in wide.items()
        )
        streams = {f"__substg1.0_{t:08X}": v for t, v in wide.items() if isinstance(v, bytes)}
        return streams | {"__properties_version1.0": header + table}

    message = {0x001A001F: "IPM.Note", 0x0037001F: subject, 0x1000001F: body}
    tree = properties(struct.pack("<8x4I8x", 0, 1, 0, 1), message)
    attachment = {0x37050003: 1, 0x3707001F: name, 0x37010102: attached}
    tree["__attach_version1.0_#00000000"] = properties(bytes(8), attachment)

    end, entries = -2, []
    # By a sector's size, the sectors and the table that chains them.
    stores = {64: (bytearray(), []), 512: (bytearray(), [])}

    def store(value, size):
        (sectors, chain), count = stores[size], -(-len(value) // size)
        chain.extend([*range(len(chain) + 1, len(chain) + count), end])
        sectors.extend(value.ljust(size * count, b"\0"))
        return len(chain) - count, len(value)

    def table(numbers):
        return struct.pack(f"<{len(numbers)}i", *numbers) + b"\xff" * (-4 * len(numbers) % 512)

    def add(title, value):
        entries.append(entry := [title, 2, -1, -1, end, 0])
        if isinstance(value, dict):
            entry[1], before = 1, None
            for inner in sorted(value, key=lambda key: (len(key), key.upper())):
                (before or entry)[2 if before else 3] = len(entries)
                before = add(inner, value[inner])
        else:
            entry[4:] = store(value, 64 if len(value) < 4096 else 512)
        return entry

    add("Root Entry", tree)[1] = 5
    entries[0][4:] = store(bytes(stores[64][0]), 512)
    directory = b"".join(
        struct.pack("<64sHBB3i36xiQ", t.encode("utf-16-le"), 2 * len(t) + 2, k, 1, -1, r, c, s, n)
        for t, k, r, c, s, n in entries
    )
    (first_entry, _), (small, size) = store(directory, 512), store(table(stores[64][1]), 512)
    sectors, chain = stores[512]
    own = range(len(chain), len(chain) + len(chain) // 127 + 1)
    header = (
        bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16) + struct.pack("<5H6x", 62, 3, 0xFFFE, 9, 6)
    )
    numbers = 0, len(own), first_entry, 0, 4096, small, size // 512, end, 0, *own
    header += struct.pack(f"<{len(numbers)}i", *numbers)
    return header.ljust(512, b"\xff") + sectors + table([*chain, *[-3] * len(own)])

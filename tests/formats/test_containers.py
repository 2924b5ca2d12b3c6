"""Mail and archives, which hold other files."""

import pytest

from tests.formats.reading import read
from tests.formats.samples import archive, lines, mail, outlook_message, pdf
from wikkg.errors import InvalidArgument

QUOTE = pdf(
    lambda canvas: lines(canvas, ["Terms."]), lambda canvas: lines(canvas, ["It costs 90."])
)
RATES = b"job,fee\nWeld,64\n"


def test_a_mail_has_its_head_its_richest_body_and_its_attachments():
    html = "<p>It comes on <s>Monday</s> Thursday."
    message = mail("Gravel", "Monday Thursday", html, quote_pdf=QUOTE, rates_csv=RATES, a_dwg=b"x")
    made = read(".eml", message.as_bytes())
    assert (made.document.title, made.date) == ("Gravel", "2026-08-18")
    assert {"From: Zoë <yard@example.com>", "It comes on Thursday."} <= set(made.blocks)
    places = [made.passage(words).locations[0] for words in ("It costs 90", "Weld")]
    assert [(place.part, place.page) for place in places] == [("quote.pdf", 2), ("rates.csv", 0)]
    assert made.notice.startswith("a.dwg was left out. WikKG reads no files of this kind.")


def test_a_forwarded_mail_is_a_part():
    outer = mail("Fwd", "See below.")
    outer.add_attachment(mail("Gravel", "On Thursday.", rates_csv=RATES))
    made = read(".eml", outer.as_bytes())
    assert made.passage("Weld").locations[0].part == "Gravel › rates.csv"


@pytest.mark.parametrize("charset", ["iso-8859-1", "us-ascii", "unknown"])
def test_a_mail_that_misstates_its_encoding_is_read(charset):
    head = f"Subject: A\r\nContent-Type: text/plain; charset={charset}\r\n\r\n"
    assert "It’s €25." in read(".eml", f"{head}It’s €25.".encode("cp1252")).blocks


def test_each_mail_of_a_mailbox_stands_under_its_subject():
    mails = mail("Gravel", "From Monday on\nnote: it is late."), mail("Sand", "On Friday.")
    box = b"".join(
        b"From a@example.com Tue Aug 18 10:12:00 2026\n%b\n" % m.as_bytes() for m in mails
    )
    assert read(".mbox", box).headings == [["Mail 1: Gravel"], ["Mail 2: Sand"]]


def test_an_outlook_message_has_its_attachment():
    made = read(".msg", outlook_message("Gravel", "It comes on Thursday.", "rates.csv", RATES))
    assert (made.document.title, made.rows) == ("Gravel", ["job: Weld; fee: 64"])
    assert "It comes on Thursday." in made.blocks


def test_an_archive_names_what_it_leaves_out_and_keeps_the_rest():
    inner = archive({"rates.csv": RATES, "broken.pdf": b"%PDF"})
    made = read(
        ".zip", archive({"2026/all.zip": inner, "__MACOSX/._a.txt": b"x", "z.txt": "Last."})
    )
    assert made.passage("Weld").locations[0].part == "2026/all.zip › rates.csv"
    assert made.passage("Last.").locations[0].heading == "z.txt"
    assert made.notice.startswith("2026/all.zip: broken.pdf was left out. It is damaged")
    assert "broken" not in made.text


def test_archives_within_archives_share_the_limits():
    one = archive({"a.txt": "word " * 120_000})
    with pytest.raises(InvalidArgument, match="max_unpacked_mb"):
        read(".zip", archive({"1.zip": one, "2.zip": one}), max_unpacked_mb=1)
    with pytest.raises(InvalidArgument, match="max_document_mb"):
        read(".zip", archive({"1.zip": one, "2.zip": one}), max_document_mb=1)
    for _ in range(9):
        one = archive({"in.zip": one})
    assert "within 8 other files" in read(".zip", one).notice

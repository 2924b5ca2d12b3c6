"""An mbox. Its mails become the parts of one document."""

import email.parser
import email.policy
import re

from wikkg.errors import InvalidArgument
from wikkg_formats.composer import Composer
from wikkg_formats.files import read_part

# A line of a mail's own that begins with "From " is not always escaped, but has no time in it.
_SEPARATOR = re.compile(rb"^From (?:[^\n]*\d:\d\d[^\n]*|-?\s*?)\n(?=[!-9;-~]+:)", re.MULTILINE)
_ESCAPED = re.compile(rb"^>(>*From )", re.MULTILINE)


def read(content: bytes, out: Composer) -> None:
    before, *mails = _SEPARATOR.split(content.removeprefix(b"\xef\xbb\xbf"))
    if before.strip():
        raise InvalidArgument(
            'It is no mailbox, which begins with a line of "From ". Export it again.'
        )
    parser = email.parser.BytesHeaderParser(policy=email.policy.default)
    for number, mail in enumerate(mails, 1):
        subject = str(parser.parsebytes(mail).get("Subject", ""))[:150]
        read_part(f"Mail {number}: {subject}".rstrip(": "), _ESCAPED.sub(rb"\1", mail), out, ".eml")

"""Outlook's .msg, with its attachments."""

from oxmsg import Message

from wikkg_formats.composer import Composer
from wikkg_formats.files import read_part
from wikkg_formats.readers.letters import write_letter


def read(content: bytes, out: Composer) -> None:
    message = Message.load(content)
    recipients = ", ".join(f"{to.name} <{to.email_address}>" for to in message.recipients)
    html, text = message.html_body, (message.body or "").replace("\r\n", "\n")
    people = {"From": message.sender or "", "To": recipients}
    write_letter(message.subject, people, message.sent_date, [(html or text, bool(html))], out)
    for attachment in message.attachments:
        name = attachment.file_name or "An attachment"
        if attachment.attached_by_value:
            read_part(name, attachment.file_bytes or b"", out)
        else:
            out.left_out(f"{name} was left out. It is a link, or a mail within the mail. Save it.")

"""The answerers. A question goes to the first that serves its collection's language."""

from wikkg_generator.answerers import chat, excerpt, seq2seq
from wikkg_generator.answerers.protocol import Answerer

ANSWERERS: list[type[Answerer]] = [
    chat.ChatAnswerer,
    seq2seq.Seq2SeqAnswerer,
    excerpt.ExcerptAnswerer,
]

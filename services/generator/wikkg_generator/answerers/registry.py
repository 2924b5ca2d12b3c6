"""The answerers, cheapest first. Each that serves a question is asked, until one is sure."""

from wikkg_generator.answerers import chat, excerpt, multilingual, seq2seq, span, table, yes_no
from wikkg_generator.answerers.protocol import Answerer

ANSWERERS: list[type[Answerer]] = [
    chat.ChatAnswerer,
    table.TableAnswerer,
    yes_no.YesNoAnswerer,
    span.SpanAnswerer,
    seq2seq.Seq2SeqAnswerer,
    excerpt.ExcerptAnswerer,
    multilingual.MultilingualAnswerer,
]

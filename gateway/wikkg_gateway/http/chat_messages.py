"""A question as OpenAI's chat messages, and an answer as the text of one."""

import re
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from wikkg.errors import InvalidArgument
from wikkg.sources import name_of, place_of
from wikkg.v1.gateway_pb2 import AskRequest, AskResponse
from wikkg.v1.generator_pb2 import Citation

_REFUSAL, _SOURCES = "No answer.", "\n\nSources:"
_TURNS = 100
# Chat programs show Markdown, in which a document's text could be a link, an image or a tag.
_MARKUP = re.compile(r"(?<=\])[(:]|<(?=[A-Za-z/!?])|\\(?=[\\(:<])")


class BadParameter(InvalidArgument):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name}: {message}." if name else f"{message}.")
        self.name = name


class _TextPart(BaseModel):
    type: Literal["text"]
    text: str


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: list[_TextPart] | str | None = None

    @property
    def text(self) -> str:
        content = self.content or ""
        return content if isinstance(content, str) else "\n".join(part.text for part in content)


class _StreamOptions(BaseModel):
    include_usage: bool = False


class _Format(BaseModel):
    type: Literal["text"]


class Chat(BaseModel):
    """What steers sampling, such as `temperature`, has no meaning here and is passed over."""

    model: str = Field(min_length=1)
    messages: list[_Message] = Field(min_length=1)
    stream: bool | None = False
    stream_options: _StreamOptions | None = None
    n: Literal[1] | None = None
    response_format: _Format | None = None

    @classmethod
    def parse(cls, body: bytes) -> "Chat":
        try:
            return cls.model_validate_json(body)
        except ValidationError as error:
            first = error.errors()[0]
            path = [str(step) for step in first["loc"] if "[" not in str(step)]
            raise BadParameter(".".join(path), first["msg"]) from None

    def as_request(self) -> AskRequest:
        turns = [it for it in self.messages if it.role in ("user", "assistant")]
        if not turns or turns[-1].role != "user":
            raise BadParameter("messages", "The last one must be the user's question")
        *earlier, last = turns
        collection, *others = map(str.strip, self.model.split(","))
        request = AskRequest(collection=collection, other_collections=others, question=last.text)
        for turn in earlier[-_TURNS:]:
            said = turn.text if turn.role == "user" else _bare_answer(turn.text)
            request.history.add(role=turn.role, text=said)
        return request


def content_of(reply: AskResponse) -> str:
    if reply.abstained:
        return _as_text(f"{_REFUSAL} {reply.refusal_reason}")
    notes = [reply.working] + [
        it.reason
        if it.citation in reply.citations
        else f"Not {it.answer} ({_source(it.citation)}). {it.reason}"
        for it in reply.conflicts
    ]
    sources = "".join(f"\n{n}. {_source(it)}" for n, it in enumerate(reply.citations, 1))
    said = "\n\n".join(filter(None, [reply.answer, *notes]))
    return _as_text(said + (_SOURCES + sources if sources else ""))


def _bare_answer(content: str) -> str:
    """A follow-up's "it" may mean the answer, and never the name of a source."""
    return "" if content.startswith(_REFUSAL) else content.partition("\n\n")[0]


def _source(citation: Citation) -> str:
    return " ".join(f"{name_of(citation)}{place_of(citation)}".split())


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)

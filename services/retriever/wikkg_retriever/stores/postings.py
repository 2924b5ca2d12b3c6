"""The word index: where each term stands, in arrays that can be mapped from a file as they are."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from wikkg_retriever.records import PassageRef
from wikkg_retriever.scoring.terms import BREAK, Phrase
from wikkg_retriever.stores.codec import TERM

Rows = NDArray[np.int32]
Keys = NDArray[np.int64]
Arrays = Mapping[str, NDArray[Any]]

# Both are beyond any BM25 score, so titles come first, then openings, then the best matches.
TITLE_MERIT, OPENING_MERIT = 2000.0, 1000.0


class StoredWords(NamedTuple):
    key: int
    document: int
    document_id: str
    ordinal: int
    terms: bytes


def invert(values: NDArray[np.integer]) -> tuple[dict[str, NDArray[Any]], Keys]:
    """Return the distinct values and where each one's run starts, in an order that groups them."""
    order = np.argsort(values)
    ordered = values[order]
    is_first = changes(ordered)
    runs = {"values": ordered[is_first], "starts": np.append(np.flatnonzero(is_first), len(values))}
    del ordered
    # Sorting twice is several times as quick as one stable sort of 64-bit values.
    order |= np.cumsum(is_first) << 32
    order.sort()
    order &= 2**32 - 1
    return runs, order


def runs_of(arrays: Arrays, wanted: NDArray[Any]) -> Iterable[tuple[int, int]]:
    """Return where the run of each value starts and ends. That of one that is absent is empty."""
    values, starts = arrays["values"], arrays["starts"]
    firsts, lasts = values.searchsorted(wanted), values.searchsorted(wanted, side="right")
    return zip(starts[firsts].tolist(), starts[lasts].tolist(), strict=True)


def changes(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the first entry, and each that differs from the one before it in some column."""
    is_new = np.zeros(len(columns[0]), bool)
    is_new[:1] = True
    for column in columns:
        is_new[1:] |= column[1:] != column[:-1]
    return is_new


def among(wanted: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    if not len(ordered):
        return np.zeros(len(wanted), bool)
    found: NDArray[np.bool_] = ordered.take(ordered.searchsorted(wanted), mode="clip") == wanted
    return found


def joined(arrays: Iterable[NDArray[Any]], dtype: type[np.generic]) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype, casting="unsafe")


class WordSegment:
    """An immutable index of a run of passages. A position is a row, then an offset in its terms."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.keys, self.offset_bits = arrays, arrays["keys"], int(arrays["bits"][0])

    @classmethod
    def build(cls, passages: Sequence[StoredWords]) -> Self:
        keys, documents, ids, ordinals, blobs = (
            zip(*passages, strict=True) if passages else [()] * 5
        )
        terms = np.frombuffer(b"".join(blobs), TERM)
        lengths = np.fromiter(map(len, blobs), np.int64) // TERM.itemsize
        firsts, bits = np.cumsum(lengths) - lengths, int(lengths.max(initial=0)).bit_length()
        breaks = np.flatnonzero(terms == BREAK).reshape(-1, 3) - firsts[:, None]
        runs, order = invert(terms)
        width = np.uint32 if len(passages) << bits < 2**31 else np.uint64
        positions = np.repeat(((np.arange(len(passages)) << bits) - firsts).astype(width), lengths)
        positions += np.arange(len(terms), dtype=width)
        titled = np.flatnonzero((np.array(ordinals) == 0) & (breaks[:, 0] > 0))
        bounds = zip(firsts[titled].tolist(), (firsts + breaks[:, 0])[titled].tolist(), strict=True)
        titles = np.array([hash(tuple(terms[a:b].tolist())) for a, b in bounds], np.int64)
        names = [id.encode() for id in ids]
        by_ref = sorted(range(len(passages)), key=list(zip(ids, ordinals, strict=True)).__getitem__)
        return cls(
            runs
            | {
                "positions": positions[order],
                "bits": np.array([bits]),
                "keys": np.array(keys, np.int64),
                "documents": np.array(documents, np.int64),
                "ordinals": np.array(ordinals, np.int32),
                "lengths": lengths.astype(np.int32),
                "title_lengths": breaks[:, 0].astype(np.int32),
                "text_starts": breaks[:, 1].astype(np.int32) + 1,
                "ranks": np.argsort(by_ref).astype(np.int32),
                "ids": np.frombuffer(b"".join(names), np.uint8),
                "id_starts": np.cumsum([0, *map(len, names)]),
                # The first row of each document that has a title, in the order of titles' hashes.
                "titles": np.sort(titles),
                "titled": titled[np.argsort(titles)].astype(np.int32),
            }
        )

    def find(self, phrases: Sequence[Phrase], terms: NDArray[np.uint64]) -> list[NDArray[Any]]:
        """Return the positions of each phrase, in order. `terms` are those of all the phrases."""
        positions, runs = self.arrays["positions"], iter(runs_of(self.arrays, terms))
        found, nowhere = [], positions[:0]
        for phrase in phrases:
            by_rarity = sorted(
                (end - start, start, offset)
                for offset, (start, end) in zip(range(len(phrase)), runs, strict=False)
            )
            count, start, anchor = by_rarity[0] if phrase else (0, 0, 0)
            starts = positions[start : start + count] if count else nowhere
            starts = starts - anchor if anchor and count else starts
            for count, start, offset in by_rarity[1:]:
                if len(starts):
                    starts = starts[among(starts + offset, positions[start : start + count])]
            found.append(starts)
        return found

    def refs(self, rows: Rows) -> list[PassageRef]:
        ids, starts, ordinals = (
            self.arrays["ids"].data,
            self.arrays["id_starts"],
            self.arrays["ordinals"],
        )
        columns = starts[rows].tolist(), starts[rows + 1].tolist(), ordinals[rows].tolist()
        return [PassageRef(str(ids[a:b], "utf-8"), n) for a, b, n in zip(*columns, strict=True)]


class Occurrences(NamedTuple):
    """In the order of their phrases, which `owners` numbers, then of their rows and offsets."""

    owners: NDArray[np.int32]
    rows: Rows
    offsets: NDArray[np.int32]

    def where(self, kept: NDArray[Any]) -> "Occurrences":
        return Occurrences(*(column[kept] for column in self))


class Places(NamedTuple):
    """The fields of a Place, for each of some occurrences."""

    is_title: NDArray[np.bool_]
    in_title: NDArray[np.bool_]
    offsets: NDArray[np.float64]


class WordIndex:
    """Segments, whose rows are numbered one after another."""

    def __init__(self, segments: Sequence[WordSegment]) -> None:
        self.segments = segments
        self._firsts = np.cumsum([0, *(len(segment.keys) for segment in segments)], dtype=np.int32)
        self._bits = np.array([segment.offset_bits for segment in segments], np.uint8)
        self.keys, self.documents = (self._column(name, np.int64) for name in ("keys", "documents"))
        self.ordinals, self.lengths, self._title_lengths, self._text_starts = (
            self._column(name, np.int32)
            for name in ("ordinals", "lengths", "title_lengths", "text_starts")
        )
        # Within a segment, they are in the order of the rows' refs.
        self.ranks = self._column("ranks", np.int32)

    def occurrences(self, phrases: Sequence[Phrase]) -> Occurrences:
        terms = np.fromiter(chain(*phrases), np.uint64)
        by_segment = [segment.find(phrases, terms) for segment in self.segments]
        parts = [*chain(*zip(*by_segment, strict=True))]
        sizes = np.fromiter(map(len, parts), np.int64, len(parts))
        positions = np.concatenate([np.empty(0, np.uint32), *filter(len, parts)])
        bits = np.repeat(np.tile(self._bits, len(phrases)), sizes)
        rows = positions >> bits
        positions -= rows << bits
        firsts = np.repeat(np.tile(self._firsts[:-1], len(phrases)), sizes)
        counts = sizes.reshape(len(phrases), len(self.segments)).sum(axis=1)
        owners = np.repeat(np.arange(len(phrases), dtype=np.int32), counts)
        return Occurrences(owners, firsts + rows.astype(np.int32), positions.astype(np.int32))

    def counts(self, phrases: Sequence[Phrase]) -> list[tuple[Rows, NDArray[np.intp]]]:
        """Return the rows that have each phrase, in order, and how often they have it."""
        owners, rows, _ = self.occurrences(phrases)
        firsts = np.flatnonzero(changes(owners, rows))
        rows, counts = rows[firsts], np.diff(firsts, append=len(owners))
        bounds = firsts.searchsorted(
            owners.searchsorted(np.arange(len(phrases) + 1, dtype=np.int32))
        )
        return [(rows[a:b], counts[a:b]) for a, b in pairwise(bounds.tolist())]

    def are_titles(self, found: Occurrences, phrases: Sequence[Phrase]) -> NDArray[np.bool_]:
        lengths = np.fromiter(map(len, phrases), np.int32)
        is_title: NDArray[np.bool_] = found.offsets == 0
        opening = found.where(is_title)
        is_title[is_title] = self._title_lengths[opening.rows] == lengths[opening.owners]
        return is_title

    def places(self, found: Occurrences, phrases: Sequence[Phrase]) -> Places:
        offsets = found.offsets - self._text_starts[found.rows]
        in_first = np.where(self.ordinals[found.rows] == 0, np.maximum(offsets, 0), np.inf)
        return Places(self.are_titles(found, phrases), offsets < 0, in_first)

    def titled(self, phrases: Iterable[Phrase]) -> dict[Phrase, Rows]:
        """Return, for each phrase that is a title, the first row of each document that has it."""
        wanted = {hash(phrase): phrase for phrase in phrases}
        hashes, found = np.sort(np.fromiter(wanted, np.int64)), dict[Phrase, list[Rows]]()
        for segment, first in zip(self.segments, self._firsts, strict=False):
            titles, rows = segment.arrays["titles"], segment.arrays["titled"]
            there = hashes[among(hashes, titles)]
            bounds = titles.searchsorted(there), titles.searchsorted(there, side="right")
            for key, a, b in zip(*(column.tolist() for column in (there, *bounds)), strict=True):
                found.setdefault(wanted[key], []).append(rows[a:b] + first)
        return {phrase: np.concatenate(parts) for phrase, parts in found.items()}

    def segments_of(self, rows: Rows) -> NDArray[np.intp]:
        return self._firsts.searchsorted(rows, side="right") - 1

    def refs(self, rows: Rows) -> list[PassageRef]:
        owners = self.segments_of(rows)
        read = {
            owner: iter(self.segments[owner].refs(rows[owners == owner] - self._firsts[owner]))
            for owner in set(owners.tolist())
        }
        return [next(read[owner]) for owner in owners.tolist()]

    def _column(self, name: str, dtype: type[np.generic]) -> NDArray[Any]:
        return joined((segment.arrays[name] for segment in self.segments), dtype)

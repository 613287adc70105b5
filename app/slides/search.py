"""Finding slides by name: ranked search, browsing by folder, and exact lookup.

A name is split into runs of letters and runs of digits, so `Ki-67`, `ki67` and `KI 67` are the
same two words, and `CD3` is a whole match for `CD3` but only a part of `CD34`.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from .ids import size_tag
from .sources.source import Entry, Source

_WORD = re.compile(r"[^\W\d_]+|\d+")
_NUMBER = re.compile(r"\d+")
_TERM = re.compile(r'["“”„]([^"“”„]*)["“”„]?|([^\s"“”„]+)')


class Listed(NamedTuple):
    """One slide in the catalog."""

    id: str
    name: str
    source: Source
    entry: Entry
    order: str
    words: str
    """The name's words, with a space before and after each."""
    joined: str

    @classmethod
    def of(cls, slide_id: str, name: str, source: Source, entry: Entry) -> "Listed":
        folded = _fold(name)
        words = _WORD.findall(folded)
        # Slides that cannot open go last, where a client that takes the first does not meet them.
        order = f"{entry.problem is not None:d}{_counting_order(folded)}\0{slide_id}"
        return cls(slide_id, name, source, entry, order, f" {' '.join(words)} ", "".join(words))


class Folder(NamedTuple):
    name: str
    path: str
    slides: int
    """How many it holds, at any depth."""


class Index:
    """The slides that were known at one moment, in order of name."""

    def __init__(self, slides: Iterable[Listed]) -> None:
        self.slides = sorted(slides, key=lambda slide: slide.order)
        self._words = [slide.words for slide in self.slides]
        self._joined = [slide.joined for slide in self.slides]
        self._sound = sum(slide.entry.problem is None for slide in self.slides)
        self._by_path: defaultdict[str, list[Listed]] = defaultdict(list)
        self._in_folder: defaultdict[str, list[Listed]] = defaultdict(list)
        for slide in self.slides:
            self._in_folder[slide.name.rpartition("/")[0]].append(slide)
            self._by_path[_composed(slide.name)].append(slide)
            if slide.entry.name and slide.entry.name != slide.name:
                self._by_path[_composed(slide.entry.name)].append(slide)
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for folder, inside in self._in_folder.items():
            while folder:
                folder, _, name = folder.rpartition("/")
                counts[folder][name] += len(inside)
        self._folders = {parent: _sorted_folders(parent, names) for parent, names in counts.items()}

    def at_path(self, path: str) -> list[Listed]:
        """Take a slide's name, or else its path within its source, which a second one leaves be."""
        found = self._by_path.get(path := _composed(path), [])
        return [slide for slide in found if _composed(slide.name) == path] or found

    def in_folder(self, folder: str) -> tuple[list[Listed], list[Folder]]:
        return self._in_folder.get(folder, []), self._folders.get(folder, [])

    def of_size(self, tag: str) -> list[Listed]:
        return self._by_size.get(tag, [])

    @cached_property
    def _by_size(self) -> dict[str, list[Listed]]:
        by_size = defaultdict(list)
        for slide in self.slides[: self._sound]:
            if slide.entry.size is not None:
                by_size[size_tag(slide.entry.size)].append(slide)
        return by_size

    def search(self, query: str, below: str = "") -> list[Listed]:
        """Give the slides that match every term, those with the most whole matches first."""
        slides, prefix = self.slides, f"{below}/"
        terms = dict.fromkeys(_TERM.findall(_fold(query)))
        if not terms and not below:
            return slides
        rows: Sequence[int] = range(len(slides))
        if below:
            rows = [row for row in rows if slides[row].name.startswith(prefix)]
        partial: Counter[int] = Counter()
        for quoted, bare in sorted(terms, key=lambda term: -len("".join(term))):
            rows, in_part = self._matching(rows, quoted or bare, whole_only=bool(quoted))
            partial.update(in_part)
        if partial:
            sound, last, count = self._sound, len(terms) + 1, partial.get
            rows = sorted(rows, key=lambda row: count(row, 0) if row < sound else last)
        return [slides[row] for row in rows]

    def _matching(
        self, rows: Sequence[int], term: str, *, whole_only: bool
    ) -> tuple[list[int], list[int]]:
        """Give the rows that match a term, and those of them that match it only in part."""
        parts = _WORD.findall(term)
        if not parts:
            return [row for row in rows if term in self.slides[row].name], []
        words, joined = self._words, self._joined
        run, spaced = "".join(parts), " ".join(parts)
        whole = f" {spaced} "
        rows = [row for row in rows if run in joined[row]]
        in_part = [row for row in rows if whole not in words[row]]
        # Letters may be split differently, as in PD-L1 and PDL1; a number is never split.
        pattern = " " + re.sub(r"(?<=[^\d ]) ?(?=[^\d ])", " ?", spaced)
        if "?" in pattern:
            is_whole = re.compile(pattern + " ").search
            in_part = [row for row in in_part if not is_whole(words[row])]
        misses = in_part
        if not whole_only:
            starts = re.compile(pattern).search
            misses = [row for row in in_part if spaced not in words[row] and not starts(words[row])]
        if dropped := set(misses):
            rows = [row for row in rows if row not in dropped]
        return rows, in_part


def _fold(text: str) -> str:
    """Drop case and accents, which also makes macOS's decomposed names match typed ones."""
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _counting_order(text: str) -> str:
    """Sort as people count: slide 2 comes before slide 10."""
    return _NUMBER.sub(lambda digits: digits[0].zfill(12), text)


def _sorted_folders(parent: str, counts: Counter[str]) -> list[Folder]:
    names = sorted(counts, key=lambda name: _counting_order(_fold(name)))
    return [Folder(name, f"{parent}/{name}" if parent else name, counts[name]) for name in names]

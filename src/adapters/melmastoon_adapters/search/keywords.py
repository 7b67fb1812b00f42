"""BM25 over chunks that can be added and removed.

Search libraries either rebuild for each change, or go on counting deleted text in their statistics, so that a ranking
depends on the history of edits. Here a removal leaves no trace.
"""

import heapq
import math
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

K1, B = 1.2, 0.75
_MAX_QUERY_TERMS = 100
# Below this many postings, a plain loop costs less than importing numpy is worth.
_WORTH_NUMPY = 3000 if find_spec("numpy") else math.inf
_NOTHING = (array("I"), array("H"))


def saturated(count: Any, length: Any, mean_length: float) -> Any:
    """From 0 towards 1 as a term repeats. It takes numbers or arrays."""
    return count / (count + K1 * (1 - B) + K1 * B / mean_length * length)


class KeywordIndex:
    """Chunks have rising slot numbers, and those of one document are adjacent."""

    def __init__(self) -> None:
        self._postings: dict[str, tuple[array[int], array[int]]] = {}
        self._lengths = array("I")
        self._chunks = 0
        self._total_length = 0

    @property
    def memory(self) -> int:
        return 5 * self._total_length + 350 * len(self._postings)

    def __contains__(self, term: str) -> bool:
        return term in self._postings

    def add(self, terms: Sequence[str], tags: Sequence[str] = ()) -> None:
        """Tags are found like terms, but add nothing to the chunk's length."""
        slot, postings = len(self._lengths), self._postings
        self._lengths.append(len(terms))
        self._chunks += 1
        self._total_length += len(terms)
        for term, count in Counter([*terms, *tags]).items():
            slots, counts = postings.get(term) or postings.setdefault(term, (array("I"), array("H")))
            slots.append(slot)
            counts.append(count)

    def remove(self, slots: range, terms: Iterable[str]) -> None:
        for term in set(terms):
            holders, counts = self._postings[term]
            span = _span(holders, slots)
            del holders[span], counts[span]
            if not holders:
                del self._postings[term]
        self._chunks -= len(slots)
        self._total_length -= sum(self._lengths[slots.start : slots.stop])

    def weights(self, query: Sequence[str]) -> dict[str, float]:
        """Rarer terms weigh more, and all add up to 1: a score is the share of the query that a text covers."""
        weights = {}
        for term in list(dict.fromkeys(query))[:_MAX_QUERY_TERMS]:
            holders = len(self._postings.get(term, _NOTHING)[0])
            weights[term] = math.log(1 + (self._chunks - holders + 0.5) / (holders + 0.5))
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items() if term in self._postings}

    def leaders(self, weights: Mapping[str, float], count: int) -> dict[int, float]:
        """The scores of the best `count` chunks, and of any that tie with the last."""
        postings = [(weight, *self._postings[term]) for term, weight in weights.items()]
        if not postings:
            return {}
        lengths, mean = self._lengths, self._total_length / self._chunks
        if sum(len(slots) for _, slots, _ in postings) > _WORTH_NUMPY:
            import numpy as np

            from melmastoon_adapters.search.vectors import leaders

            totals, all_lengths = np.zeros(len(lengths)), np.asarray(lengths)
            for weight, slots, counts in postings:
                at = np.array(slots, np.intp)
                totals[at] += weight * saturated(np.asarray(counts), all_lengths[at], mean)
            return leaders(totals, count)
        scores: dict[int, float] = {}
        for weight, slots, counts in postings:
            for slot, times in zip(slots, counts, strict=True):
                scores[slot] = scores.get(slot, 0) + weight * saturated(times, lengths[slot], mean)
        least = heapq.nlargest(count, scores.values())[-1]
        return {slot: score for slot, score in scores.items() if score >= least}

    def scores(self, weights: Mapping[str, float], texts: Sequence[range], among: int) -> list[float]:
        """Of runs of chunks, each taken as one text, in a collection of `among` such texts."""
        mean = self._total_length / among
        lengths = [sum(self._lengths[text.start : text.stop]) for text in texts]
        scores = [0.0] * len(texts)
        for term, weight in weights.items():
            slots, counts = self._postings[term]
            for index, text in enumerate(texts):
                start = bisect_left(slots, text.start)
                if start < len(slots) and slots[start] < text.stop:
                    count = sum(counts[start : bisect_left(slots, text.stop, start)])
                    scores[index] += weight * saturated(count, lengths[index], mean)
        return scores


def _span(holders: Sequence[int], slots: range) -> slice:
    return slice(bisect_left(holders, slots.start), bisect_left(holders, slots.stop))

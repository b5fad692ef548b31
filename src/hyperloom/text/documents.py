"""One hypergraph for each text, and batches of them packed into one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import entry_rows
from hyperloom.text.ragged import ones_at, runs, sum_rows
from hyperloom.text.tokens import Tokens
from hyperloom.text.vocabulary import Vocabulary


class Packed(NamedTuple):
    """The disjoint union of some texts' hypergraphs. A node is one term in one text."""

    members: sp.csr_array
    """One row for each hyperedge, one column for each node."""
    terms: np.ndarray
    """Each node's term."""
    starts: np.ndarray
    """Text i has the hyperedges from ``starts[i]`` to ``starts[i + 1]``."""
    sizes: np.ndarray
    """How many nodes each text has."""


@dataclass(frozen=True, eq=False)
class Documents:
    """The hyperedges of many texts, as rows of terms. Text i has those from ``starts[i]``.

    `origins` says where each came from: sentence s of its text is s, and topic t is ``-1 - t``.
    """

    edges: sp.csr_array
    starts: np.ndarray
    origins: np.ndarray

    @classmethod
    def build(
        cls,
        tokens: Tokens,
        vocabulary: Vocabulary,
        topics: np.ndarray,
        sentences: bool = True,
        max_words: int | None = None,
    ) -> Self:
        """Make a hyperedge of each sentence, and of the terms that a text has of each topic.

        A text ends with the sentence that takes it past `max_words` known words.
        """
        n_texts, (n_topics, size) = len(tokens.starts) - 1, topics.shape
        by_sentence = tokens.counts @ vocabulary.matrix(tokens.words)
        owners = np.repeat(np.arange(n_texts), np.diff(tokens.starts))
        numbers = np.arange(len(owners)) - tokens.starts[owners]
        if max_words is not None:
            before = np.append(0, np.cumsum(by_sentence.sum(axis=1, dtype=np.int64)))
            read = before[:-1] - before[tokens.starts[owners]] <= max_words
            by_sentence = sp.diags_array(read, dtype=np.float32) @ by_sentence

        # Column ``t * size + j`` tells whether a text holds the j-th term of topic t.
        held = sum_rows(by_sentence, tokens.starts)[:, topics.ravel()].sorted_indices()
        pairs = entry_rows(held).astype(np.int64) * n_topics + held.indices // size
        pairs, firsts = np.unique(pairs, return_index=True)
        by_topic = ones_at(topics.flat[held.indices], np.append(firsts, held.nnz), len(vocabulary))
        holders, topic_numbers = np.divmod(pairs, max(n_topics, 1))

        edges = sp.vstack([by_sentence, by_topic], format="csr")
        owners, origins = np.append(owners, holders), np.append(numbers, -1 - topic_numbers)
        kept = np.flatnonzero((np.diff(edges.indptr) > 0) & (sentences | (origins < 0)))
        kept = kept[np.argsort(owners[kept], kind="stable")]
        starts = np.searchsorted(owners[kept], np.arange(n_texts + 1))
        return cls(edges[kept].sorted_indices(), starts, origins[kept])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def pack(self, texts: np.ndarray) -> Packed:
        """Join the hypergraphs of the texts at these positions."""
        rows, starts = runs(self.starts, texts)
        entries, offsets = runs(self.edges.indptr, rows)
        n_terms = self.edges.shape[1]
        owners = np.repeat(np.arange(len(texts)), np.diff(offsets[starts]))
        nodes, columns = np.unique(
            owners * n_terms + self.edges.indices[entries], return_inverse=True
        )
        owners, terms = np.divmod(nodes, n_terms)
        sizes = np.bincount(owners, minlength=len(texts))
        return Packed(ones_at(columns, offsets, len(nodes)), terms, starts, sizes)

    def batches(self, texts: np.ndarray, memberships: int = 16_384) -> Iterator[Packed]:
        """Pack `texts` in order, in batches of about as many memberships as suit the cache."""
        totals = np.cumsum(np.diff(self.edges.indptr[self.starts])[texts])
        cuts = np.flatnonzero(np.diff(totals // memberships)) + 1
        return map(self.pack, np.split(texts, cuts))

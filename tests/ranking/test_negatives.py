from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from reference import random_hypergraph
from scipy.sparse.csgraph import connected_components

import hyperloom as hl
from hyperloom.negatives import Sampler, rows_of

HYPERGRAPH = random_hypergraph(40, 50, density=0.08)
H = HYPERGRAPH.incidence().toarray() > 0
EDGES = [set(np.flatnonzero(column)) for column in H.T if column.sum() > 1]
TOGETHER = H.astype(int) @ H.T > 0
SAMPLERS = [hl.negatives.sized, hl.negatives.motif, hl.negatives.clique]


@pytest.mark.parametrize("sample", SAMPLERS)
def test_samples_are_new_sets_of_known_sizes(sample):
    found = sample(HYPERGRAPH, 200, random_state=1)
    assert len(found) == 200
    assert all(set(nodes) not in EDGES and len(set(nodes)) == len(nodes) for nodes in found)
    assert {len(nodes) for nodes in found} <= {len(edge) for edge in EDGES}
    assert found == sample(HYPERGRAPH, 200, random_state=1) != sample(HYPERGRAPH, 200)
    named = HYPERGRAPH.replace(nodes=[f"n{row}" for row in range(40)])
    assert sample(named, 5, random_state=1) == [[f"n{row}" for row in one] for one in found[:5]]


def test_a_motif_is_connected():
    for nodes in hl.negatives.motif(HYPERGRAPH, 100):
        assert connected_components(TOGETHER[np.ix_(nodes, nodes)])[0] == 1


def test_a_motif_starts_from_any_distinct_pair_alike():
    sampler = Sampler(
        hl.Hypergraph.from_edges([[0, 1]] * 5 + [[2, 3, 4]]).transposed(), np.random.default_rng(0)
    )
    counts = Counter(frozenset(sampler._pair()) for _ in range(2000))
    assert len(counts) == 4 and all(430 < count < 570 for count in counts.values())


def test_a_clique_sample_replaces_one_member_by_a_common_neighbour():
    for nodes in hl.negatives.clique(HYPERGRAPH, 100):
        assert TOGETHER[np.ix_(nodes, nodes)].all()
        assert any(len(edge) == len(nodes) and len(edge - set(nodes)) == 1 for edge in EDGES)


def test_a_swap_brings_in_a_neighbour_of_a_member_that_stays():
    sampler = Sampler(HYPERGRAPH.transposed(), np.random.default_rng(0))
    for real in (edge for edge in rows_of(HYPERGRAPH.transposed()) if len(edge) > 1):
        (nodes,) = sampler.swapped([real])
        (new,), stay = set(nodes) - set(real), sorted(set(nodes) & set(real))
        assert len(nodes) == len(real) and TOGETHER[new, stay].any()


@pytest.mark.parametrize("sample", SAMPLERS)
@pytest.mark.parametrize("edges", [list(combinations(range(4), 2)), [[0], [1]]])
def test_sampling_ends_where_no_false_set_exists(sample, edges):
    assert sample(hl.Hypergraph.from_edges(edges), 1000) == []

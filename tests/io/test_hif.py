import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl
from hyperloom.cli.convert import run_convert

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")

RICH = {
    "network-type": "directed",
    "metadata": {"by": {"who": ["me"]}},
    "nodes": [{"node": 7, "weight": 0.5, "attrs": {"x": None}}, {"node": "7"}, {"node": "alone"}],
    "edges": [{"edge": "e", "weight": 3, "attrs": {"tags": [1]}}, {"edge": 0}],
    "incidences": [
        {"edge": "e", "node": 7, "direction": "head", "weight": -2, "attrs": {"role": "é"}},
        {"edge": "e", "node": 7, "direction": "tail"},
        {"edge": "e", "node": "7"},
    ],
}


def strict(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def test_everything_survives_convert_and_read_then_write(saved, tmp_path):
    source = saved(json.dumps(RICH), "in.json")
    run_convert(source, tmp_path / "converted.json", None, False)
    hl.io.write(pickle.loads(pickle.dumps(hl.io.read(source))), tmp_path / "written.json")
    assert strict(tmp_path / "converted.json") == strict(tmp_path / "written.json") == RICH


def test_reading_says_what_learning_cannot_use(saved):
    with pytest.warns(hl.Notice) as notices:
        hypergraph = hl.io.read(saved(json.dumps(RICH).replace(": -", ": "), "in.json"))
    said = " ".join(str(notice.message) for notice in notices)
    assert all(words in said for words in ("ignores direction", "repeated"))
    assert hypergraph.nodes.tolist() == [7, "7", "alone"]
    assert hypergraph.incidence().toarray().tolist() == [[2, 0], [1, 0], [0, 0]]
    assert hypergraph.edge_weights.tolist() == [3, 1]


@pytest.mark.parametrize("level", ["edges", "incidences"])
def test_a_negative_weight_is_never_learnt_from(saved, level):
    document = {"edges": [{"edge": 0}], "incidences": [{"edge": 0, "node": n} for n in (0, 1)]}
    document[level][0]["weight"] = -2
    with pytest.warns(hl.Notice, match="negative weight"):
        hypergraph = hl.io.read(saved(json.dumps(document), "in.json"))
    assert "negative" in repr(hypergraph)
    for use in (
        lambda: hl.SpreadingClassifier().fit(None, ["a", "b"], hypergraph=hypergraph),
        lambda: hl.build.join({"file": hypergraph}),
        hypergraph.replace,
    ):
        with pytest.raises(hl.InputError, match="hyperedge 0 has a negative weight"):
            use()


def test_a_changed_hypergraph_is_written_as_it_now_is(saved, tmp_path):
    path = saved(json.dumps(RICH).replace(": -", ": "), "in.json")
    changed = hl.io.read(path).replace(weights=[5, 6])
    hl.io.write(changed, tmp_path / "out.json")
    assert hl.io.read(tmp_path / "out.json").edge_weights.tolist() == [5, 6]


def test_a_membership_of_one_half_gives_the_right_operator(tmp_path):
    hl.io.write(hl.Hypergraph([[1, 0], [0.5, 1], [0, 1]], nodes="abc"), tmp_path / "t.json")
    hypergraph = hl.io.read(tmp_path / "t.json")
    H = hypergraph.incidence().toarray() / np.sqrt(hypergraph.node_degrees)[:, None]
    G = H / hypergraph.edge_degrees @ H.T
    assert_allclose([G[0, 0], G[0, 1], G[1, 1]], [0.6667, 0.2722, 0.4444], atol=5e-5)


def test_a_missing_attribute_and_numpy_ids_make_strict_json(saved, tmp_path):
    text = '{"incidences": [], "nodes": [{"node": 1.0, "attrs": {"x": NaN}}]}'
    hl.io.write(hl.io.read(saved(text, "in.json")), tmp_path / "a.json")
    assert '{"node": 1, "attrs": {"x": null}}' in (tmp_path / "a.json").read_text()
    hl.io.write(hl.Hypergraph.from_edges([[5]], nodes=np.array([5])), tmp_path / "b.json")
    assert strict(tmp_path / "b.json")["incidences"] == [{"edge": 0, "node": 5}]


@pytest.mark.parametrize(
    ("nodes", "expected", "inferred"), [([1, 0], [0, 1], False), ([2, 1], [2, 1], True)]
)
def test_unlisted_nodes_have_an_order_only_if_they_are_positions(saved, nodes, expected, inferred):
    text = json.dumps({"incidences": [{"edge": 0, "node": node} for node in nodes]})
    hypergraph = hl.io.read(saved(text, "in.json"))
    assert (hypergraph.nodes.tolist(), hypergraph.order_inferred) == (expected, inferred)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}", "lacks the required field 'incidences'"),
        ("[]", "must be an object"),
        ('{"incidences": [', "not valid JSON.*line 1"),
        ('{"incidences": [], "x": 1}', "unknown field 'x'"),
        ('{"incidences": [], "network-type": []}', "undirected, directed or asc"),
        ('{"incidences": [{"edge": 1, "node": true}]}', r"incidences\[0\].*string or an integer"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": NaN}]}', "nan.*finite number"),
        ('{"incidences": [{"edge": 1, "node": 1, "weight": 1%s}]}' % ("0" * 400), "finite number"),
        ('{"incidences": [{"edge": 1, "node": "\\ud800"}]}', "half a character"),
        ('{"incidences": [], "metadata": {"a": %s}}' % ("[" * 200 + "]" * 200), "100 deep"),
        ("[" * 100_000, "100 deep"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_hif_is_refused_with_its_cause(saved, text, message):
    with pytest.raises(hl.InputError, match=message):
        hl.io.read(saved(text, "in.json"))


def test_the_standards_own_files(shared, tmp_path):
    jsonschema = pytest.importorskip("jsonschema")
    schema = jsonschema.Draft7Validator(strict(shared / "hif/schemas/hif_schema.json"))
    good, bad = (
        list(shared.glob(f"hif/tests/test_files/HIF-{kind}/*.json"))
        for kind in ("compliant", "non-compliant")
    )
    assert (len(good), len(bad)) == (15, 16)
    for path in good:
        hl.io.write(hl.io.read(path), tmp_path / path.name)
        schema.validate(strict(tmp_path / path.name))
        assert strict(tmp_path / path.name)["incidences"] == strict(path)["incidences"]
    for path in bad:
        with pytest.raises(hl.InputError, match=r"not valid HIF: .*(field|must be)"):
            hl.io.read(path)


@pytest.mark.parametrize(
    "name", ["lesmis.hif.json", "publications.hif.json", "e-coli.json", "diseasome.json"]
)
def test_real_sets_make_a_round_trip(shared, tmp_path, name):
    hl.io.write(hl.io.read(source := shared / "hif/tutorials/data" / name), tmp_path / name)
    before, after = strict(source), strict(tmp_path / name)
    for key in ("nodes", "edges"):
        # Those that only the incidences named are now listed too.
        assert all(len(added) == 1 for added in after[key][len(before[key]) :])
        del after[key][len(before[key]) :]
    assert after == before

import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperloom import InputError
from hyperloom.text.documents import Documents
from hyperloom.text.tokens import sentences, tokenize, words
from hyperloom.text.topics import fit_topics
from hyperloom.text.vectors import read_vectors
from hyperloom.text.vocabulary import STOP_WORDS, Vocabulary


@pytest.mark.parametrize(
    "parts",
    [
        ["It costs 3.50 at a.com.", 'He said "no!"', "Really?!", "yes"],
        ["J. Smith met Mrs. Li, e.g. at noon.", "A line\nthat wraps"],
        ["今天下雨。", "你来吗？", "好"],
        ["यह घर है।", "هل أنت هنا؟", "Да."],
    ],
)
def test_sentences(parts):
    assert sentences(" ".join(parts)) == parts


def test_empty_lines_and_unspaced_marks_end_sentences():
    assert sentences("Hello\r\n\r\n你好。再见") == ["Hello", "你好。", "再见"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("CAFÉ cafe\u0301, Ｗｉ-Fi", ["café", "café", "wi", "fi"]),
        ("Ann’s app won’t start 😡", ["ann", "app", "not", "start", "😡"]),
        ("Привет, हिन्दी 한국어", ["привет", "हिन्दी", "한국어"]),
        ("买iPhone手机", ["买", "iphone", "手", "机", "手机"]),
        ("ดีมา", ["ดี", "ม", "า", "ดีม", "มา"]),
        ("... \x00 \ud800 --", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@given(st.lists(st.text("ab É.!\n'中文。", max_size=30), min_size=1, max_size=4))
def test_tokenize_counts_the_words_of_each_sentence(texts):
    tokens = tokenize(texts)
    found = [
        {word: count for word, count in zip(tokens.words, row, strict=True) if count}
        for row in tokens.counts.toarray()
    ]
    assert found == [Counter(words(part)) for text in texts for part in sentences(text)]


def test_the_vocabulary_drops_stop_words_and_rare_ones_but_no_negation():
    tokens = tokenize(
        ["The rates don't rise. Zebra zebra", "no rate, not the rates", "No interest"]
    )
    vocabulary = Vocabulary.fit(tokens, STOP_WORDS, "english", min_count=2)
    assert vocabulary.spellings.tolist() == ["no", "not", "rates"]
    assert vocabulary.find(["rated", "the", "zebra"]).tolist() == [2, -1, -1]
    assert "interest" in Vocabulary.fit(tokens, STOP_WORDS, "english", 1).terms


def test_topics_find_two_subjects():
    rng = np.random.default_rng(0)
    tokens = tokenize([" ".join(rng.choice(list(part), 20)) for part in ["abc", "xyz"] * 50])
    topics = fit_topics(tokens.by_text(), 2, 3, seed=0)
    assert {"".join(sorted(tokens.words[i] for i in topic)) for topic in topics} == {"abc", "xyz"}


def test_hyperedges_are_sentences_and_what_a_text_has_of_each_topic():
    vocabulary = Vocabulary.fit(tokenize(["a b c d e"]), [], None, 1)
    tokens, topics = tokenize(["a b a. zz. b c", "zz", "e"]), np.array([[2, 0], [3, 4]])
    documents = Documents.build(tokens, vocabulary, topics)
    assert documents.origins.tolist() == [0, 2, -1, 0, -2]
    batch = documents.pack(np.array([2, 1, 0]))
    edges = ["".join(vocabulary.terms[batch.terms[row > 0]]) for row in batch.members.toarray()]
    assert edges == ["e", "e", "ab", "bc", "ac"]
    assert (batch.starts.tolist(), batch.sizes.tolist()) == ([0, 2, 2, 5], [1, 0, 3])
    assert Documents.build(tokens, vocabulary, topics, sentences=False).origins.tolist() == [-1, -2]


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_glove_and_word2vec_files(tmp_path, header):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}Cat 9 9\ncat 1 2 \ncat food 7 7\nCafé 3 -4e0\n", "utf-8")
    assert read_vectors(path, ["café", "dog", "cat"]).tolist() == [[3, -4], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"dog 1 2\ncat 1\n", "Line 2"),
        (b"cat 1 nan\n", "Line 1"),
        (b"cat 1 x\n", "Line 1"),
        (b"dog 1 2\n", "none of the texts' words"),
        (b"1 2\ncat \xff\xfe", "UTF-8"),
        (None, "Cannot read"),
    ],
)
def test_bad_vector_files(tmp_path, content, message):
    if content:
        (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "vectors.txt", ["cat"])


@pytest.mark.skipif("HYPERLOOM_DATA" not in os.environ, reason="it downloads a model")
def test_token_embeddings_of_a_real_model():
    pytest.importorskip("transformers")
    names = ["doctor", "physician", "banana", "hypergraphs"]
    vectors = read_vectors("sentence-transformers/all-MiniLM-L6-v2", names)
    doctor, physician, banana, pieces = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert doctor @ physician > doctor @ banana + 0.3
    assert pieces @ pieces == pytest.approx(1, abs=1e-5)

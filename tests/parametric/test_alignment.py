import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from Bio.Align import PairwiseAligner
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from algestim import InputError, SolverTimeout
from algestim.parametric import Alignment, alignment, semirings
from tests.parametric import brute

FEATURES = ["matches", "mismatches", "transitions", "transversions", "spaces", "gaps"]


def random_pair(rng, shortest, longest):
    return ["".join(rng.choices("ACGT", k=rng.randint(shortest, longest))) for _ in range(2)]


def assert_witness(circuit, rows, exponent):
    assert [row.replace("-", "") for row in rows] == [circuit.a, circuit.b]
    assert brute.alignment_counts(rows, circuit.features) == tuple(exponent)


@pytest.mark.parametrize("seed", range(25))
def test_against_enumeration_and_the_polytope_semiring(seed):
    rng = random.Random(seed)
    a, b = random_pair(rng, 1, 5)
    features = rng.sample(FEATURES, rng.randint(1, 4))
    circuit = Alignment(a, b, features)
    counts = Counter(brute.alignment_counts(rows, features) for rows in brute.alignments(a, b))
    polytope = circuit.newton_polytope()
    assert polytope.vertices.tolist() == brute.vertices(counts)
    assert polytope.vertices.tolist() == list(map(list, circuit.evaluate(semirings.polytopes(features))))
    for vertex, rows in zip(polytope.vertices, polytope.witnesses, strict=True):
        assert_witness(circuit, rows, vertex)
    weights, k = [rng.randint(-2, 2) for _ in features], min(6, len(counts))
    best = circuit.k_best(weights, k)
    assert [(each.exponent, each.coefficient) for each in best] == brute.ranked(counts, weights)[:k]
    assert list(circuit.evaluate(semirings.k_best(weights, k))) == brute.ranked(counts, weights)[:k]
    for each in best:
        assert_witness(circuit, each.witness, each.exponent)


@pytest.mark.parametrize("seed", range(4))
def test_biopython_finds_the_score_of_the_best_vertex(seed):
    rng = random.Random(seed)
    a, b = random_pair(rng, 60, 120)
    circuit = Alignment(a, b, ["matches", "mismatches", "spaces", "gaps"])
    polytope = circuit.newton_polytope()
    for _ in range(40):
        match, mismatch, space, gap = weights = [rng.uniform(-5, 2) for _ in range(4)]
        aligner = PairwiseAligner(
            match_score=match, mismatch_score=mismatch, open_gap_score=space + gap, extend_gap_score=space
        )
        assert polytope.winner(weights).score == pytest.approx(aligner.score(a, b))
    assert circuit.viterbi(weights).exponent == polytope.winner(weights).vertex


def test_the_order_of_a_long_and_a_short_sequence_does_not_matter():
    short, long = "GATTACA", "".join(random.Random(0).choices("ACGT", k=60))
    circuit = Alignment(short, long)
    polytope = circuit.newton_polytope()
    assert polytope.vertices.tolist() == Alignment(long, short).newton_polytope().vertices.tolist()
    for vertex, rows in zip(polytope.vertices, polytope.witnesses, strict=True):
        assert_witness(circuit, rows, vertex)


def test_an_unknown_option_is_named():
    with pytest.raises(InputError, match="no option 'cone'"):
        Alignment("AC", "G").newton_polytope(cone="negative")


def test_neither_threads_nor_blocks_change_the_result(monkeypatch):
    circuit = Alignment(*random_pair(random.Random(0), 70, 90))
    expected = circuit.newton_polytope(workers=1).to_dict()
    assert circuit.newton_polytope(workers=3).to_dict() == expected
    monkeypatch.setattr(alignment, "_CHOICE_BYTES", 1)
    assert circuit.newton_polytope().to_dict() == expected


@pytest.mark.parametrize("scale", [10**5, 10**8, 10**15, 10**30])
def test_weights_beyond_32_and_64_bits(scale):
    circuit = Alignment("GATTACAG", "GCATGCA")
    envelope = circuit.envelope([[scale, -1, 0], [0, 1, 0], [0, 0, 1]])
    assert envelope.vertices.tolist() == circuit.envelope().vertices.tolist()
    for vertex, rows in zip(envelope.vertices, envelope.witnesses, strict=True):
        assert_witness(circuit, rows, vertex)


def test_log_form_does_not_underflow():
    circuit = Alignment("A" * 30, "C" * 30, ["mismatches", "spaces"])
    delannoy = sum(math.comb(30, k) ** 2 * 2**k for k in range(31))
    assert circuit.sum_product(np.array([1, 1])) == delannoy
    assert circuit.sum_product([math.exp(-200), math.exp(-100)]) == 0
    assert circuit.log_sum_product([-200, -100]) == pytest.approx(math.log(delannoy) - 6000)
    assert circuit.evaluate(semirings.log_sum_product([-200, -100])) == pytest.approx(
        math.log(delannoy) - 6000
    )
    assert circuit.log_sum_product([-200, -math.inf]) == pytest.approx(-6000)


def test_sequence_objects_case_and_pickling():
    polytope = Alignment(SeqRecord(Seq("gattacag")), Seq("GCATGCA")).newton_polytope()
    assert pickle.loads(pickle.dumps(polytope)).witness([3, 1, 1]) == ("GATTACAG", "GCATGCA-")


def test_timeout():
    with pytest.raises(SolverTimeout):
        Alignment(*random_pair(random.Random(0), 2000, 2000)).newton_polytope(timeout=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", "A"), "first sequence is empty"),
        (("A", None), "must be text"),
        (("A", "A-C"), "'-' at position 2"),
        (("A", "C", []), "no features"),
        (("A", "C", ["indels"]), "Choose from: matches"),
        (("A", "C", ["gaps", "gaps"]), "distinct"),
        (("AN", "C", ["transitions"]), "need the letters"),
        (("A" * 6000, "C" * 6000), "limited to 25,000,000"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        Alignment(*arguments)


@pytest.mark.parametrize(
    "content",
    [
        b">a one\nGATT\nACAG\n>b\nGCATGCA",
        b"\xef\xbb\xbf>a\r\ngatt acag \r\n\r\n> b\r\nGCATGCA\r\n\r\n",
        b"\r; a comment\r>a\rGATTACAG\r>b\rGCA\tTGCA\r",
    ],
)
def test_fasta_as_people_save_it(tmp_path, content):
    (tmp_path / "pair.fa").write_bytes(content)
    circuit = Alignment.from_fasta(tmp_path / "pair.fa", records=["b", "a"])
    assert (circuit.a, circuit.b) == ("GCATGCA", "GATTACAG")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty or not FASTA"),
        (b"ACGT\n>a\nAC\n>b\nAC", "not FASTA"),
        (b">a\nAC", "Expected 2 FASTA records but got 1"),
        (b">a\nAC\n>b\nAC\n>c\nAC", r"got 3 \('a', 'b', 'c'\). Choose 2"),
        (b">a\n>b\nAC", "'a' is empty"),
        (b">a\nA-C\n>b\nAC", "'-' at position 2"),
        (b">a\n1 acgt\n>b\nAC", "line numbers"),
        (b"\x1f\x8b\x08", "compressed"),
    ],
)
def test_bad_fasta(tmp_path, content, message):
    (tmp_path / "pair.fa").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Alignment.from_fasta(tmp_path / "pair.fa")


@pytest.mark.parametrize(("k", "message"), [(10**9, "above the number of distinct"), (10**5, "2 GiB")])
def test_a_huge_k_on_long_sequences_is_refused(k, message):
    with pytest.raises(InputError, match=message):
        Alignment(*random_pair(random.Random(0), 300, 300)).k_set_polytope(k)

"""Each ready hypothesis holds on its model, and fails off it."""

import numpy as np
import pytest

from algestim import InputError
from algestim import constraints as c


def values(hypothesis, covariance):
    entries = np.array([1, *(covariance[entry.columns] for entry in hypothesis.parameters)])
    terms = hypothesis.coefficients * entries[hypothesis.factors].prod(axis=1)
    return np.add.reduceat(terms, hypothesis.starts[:-1])


def holds(hypothesis, covariance):
    found = values(hypothesis, covariance)
    return np.where(hypothesis.is_equality, np.abs(found), found).max() < 1e-10


def factor_covariance(loadings):
    return loadings @ loadings.T + np.diag(np.linspace(0.5, 1, len(loadings)))


def test_counts():
    caterpillar = "x1"
    for leaf in range(2, 16):
        caterpillar = f"({caterpillar},x{leaf})"
    star, tree = c.one_factor(15, inequalities=True), c.latent_tree(caterpillar + ";")
    assert (star.equalities, star.inequalities, star.order) == (2730, 1820, 4)
    assert (tree.equalities, tree.inequalities) == (1365, 3185)
    assert (len(c.one_factor(40)), c.one_factor(40).order) == (182_780, 2)
    assert (len(c.two_factors(8)), c.two_factors(8).order) == (280, 3)


def test_factor_models():
    one, two, three = (factor_covariance(np.random.default_rng(q).normal(size=(7, q))) for q in (1, 2, 3))
    assert holds(c.one_factor(7, inequalities=True), one) and not holds(c.one_factor(7), two)
    assert holds(c.two_factors(7), two) and not holds(c.two_factors(7), three)
    assert values(c.two_factors(6), three)[0] == pytest.approx(np.linalg.det(three[:3, 3:6]))
    imaginary_loadings = 1.2 * np.eye(5) - 0.2
    assert holds(c.one_factor(5), imaginary_loadings)
    assert not holds(c.one_factor(5, inequalities=True), imaginary_loadings)


@pytest.mark.parametrize("seed", range(10))
def test_random_trees(seed):
    rng = np.random.default_rng(seed)
    parents = [int(rng.integers(node)) for node in range(1, 4)] + [0, 0, 1, 1, 2, 2, 3, 3]
    names = ["h0", "h1", "h2", "h3", *rng.permutation(8)]
    covariance = np.eye(12)
    for node, parent in enumerate(parents, 1):
        weight = rng.uniform(0.5, 0.9) * rng.choice([-1, 1])
        covariance[node, :node] = covariance[:node, node] = weight * covariance[parent, :node]
    leaves = 4 + np.argsort(names[4:])
    observed = covariance[np.ix_(leaves, leaves)]
    hypothesis = c.latent_tree([(names[parent], names[node]) for node, parent in enumerate(parents, 1)])
    assert holds(hypothesis, observed)
    swapped = np.arange(8)
    swapped[[names[4], names[11]]] = names[11], names[4]
    assert not holds(hypothesis, observed[np.ix_(swapped, swapped)])


def test_newick_edges_and_stars_agree():
    edges = [("g", "a"), ("g", "b b"), ("g", "h"), ("h", "c"), ("h", "7")]
    for text in ["((a,'b b'),c,7);", "(((a:0.1,'b b':2e-1)95:1,\n(c,7)inner[note]));"]:
        assert list(c.latent_tree(text)) == list(c.latent_tree(edges))
    assert list(c.latent_tree("(a,b,c,d,e)")) == list(c.one_factor(list("abcde"), inequalities=True))
    assert list(c.latent_tree("((a,b),c,d);", inequalities=False)) == [
        "cov(a,c)*cov(b,d) - cov(a,d)*cov(b,c) = 0"
    ]


def test_labels_read_back_as_the_same_constraints():
    data = np.random.default_rng(0).normal(size=(50, 5))
    ready = c.latent_tree("((x1,x2),x3,x4,x5);")
    first, second = (c.incomplete_u_test(data, h, draws=1) for h in (ready, c.polynomials(ready)))
    np.testing.assert_allclose(second.tvalues, first.tvalues)


@pytest.mark.parametrize(
    ("make", "argument", "message"),
    [
        (c.one_factor, 3, "at least 4"),
        (c.one_factor, 4.5, "number of columns"),
        (c.one_factor, 10**6, "limit"),
        (c.one_factor, list("abca"), "'a' is listed twice"),
        (c.two_factors, 5, "at least 6"),
        (c.latent_tree, "((a,b),c", "Newick"),
        (c.latent_tree, "", "Newick"),
        (c.latent_tree, "(a,b,c);\n(a,b,c);", "one Newick tree"),
        (c.latent_tree, "((a,b),a,d);", "'a' twice"),
        (c.latent_tree, "((a,),c,d);", "no name"),
        (c.latent_tree, "a", "one leaf"),
        (c.latent_tree, [(0, 1), (1, 2), (2, 0), (3, 4)], "do not form a tree"),
        (c.latent_tree, [], "do not form a tree"),
        (c.latent_tree, [(0, 1, 2)], "list of edges"),
    ],
)
def test_bad_models(make, argument, message):
    with pytest.raises(InputError, match=message):
        make(argument)


@pytest.mark.parametrize("text", ["((a b,e),c,d);", "((a,'b' e),c,d);", "((a,b),c\nd,e);"])
def test_newick_drops_no_name(text):
    with pytest.raises(InputError, match="no comma"):
        c.latent_tree(text)


def test_newick_lengths_in_any_spelling_rename_no_leaf():
    tree = c.latent_tree("((a:1.,b:2.e-1)90:  3,c:[&r=1]1,'d:1':nan);")
    assert sorted(tree.columns) == ["a", "b", "c", "d:1"]


def test_newick_with_blanks_quotes_and_comments():
    assert c.latent_tree("(('a 1':0.1, b) 95 : 2, c [a note],\n d);").columns == ["a 1", "b", "c", "d"]

"""Ready hypotheses on a covariance matrix: factor models and Gaussian latent trees."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, combinations, combinations_with_replacement, permutations
from math import comb
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from algestim.constraints.hypotheses.hypothesis import MAX_TERMS, Hypothesis
from algestim.constraints.hypotheses.parameters import Column, CovarianceEntry, as_column
from algestim.constraints.hypotheses.trees import Tree
from algestim_bridges.errors import InputError


class _Pattern(NamedTuple):
    """Polynomials applied to each row of `groups`. In a term, "ac bd" is cov(a, c) cov(b, d)."""

    groups: NDArray[Any]
    polynomials: Sequence[Sequence[str]]
    is_equality: bool


def one_factor(variables: int | Iterable[str], *, inequalities: bool = False) -> Hypothesis:
    """One common factor: all tetrads vanish. `variables` is the number of columns, or the names to use.

    `inequalities` adds the conditions for real loadings and for unique variances of at least zero.

    >>> one_factor(15)
    <Hypothesis: one factor (2,730 equalities)>
    """
    columns = _columns(variables, 3 if inequalities else 4, "One factor", lambda k: 4 * comb(k, 4))
    patterns = [_tetrads(_groups(len(columns), 4)), *(_triples(len(columns)) if inequalities else [])]
    return _assemble("one factor", columns, patterns)


def two_factors(variables: int | Iterable[str]) -> Hypothesis:
    """The `Hypothesis` that all 3×3 minors off the diagonal vanish, which two common factors imply.

    `variables` is the number of columns, or the names to use.

    >>> len(two_factors(6))
    10
    """
    columns = _columns(variables, 6, "Two factors", lambda k: 60 * comb(k, 6))
    minors = []
    for others in combinations("bcdef", 2):
        rows, rest = ("a", *others), [letter for letter in "bcdef" if letter not in others]
        minors.append(
            [
                "-" * (sum(u > v for u, v in combinations(order, 2)) % 2)
                + " ".join(u + v for u, v in zip(rows, order, strict=True))
                for order in permutations(rest)
            ]
        )
    return _assemble("two factors", columns, [_Pattern(_groups(len(columns), 6), minors, True)])


def latent_tree(tree: str | Iterable[Sequence[Any]], *, inequalities: bool = True) -> Hypothesis:
    """A Gaussian latent tree, from Newick text or pairs of nodes. Inner nodes are hidden.

    Leaves are names of columns or, in pairs, positions counted from 0. Branch lengths are ignored.

    >>> latent_tree("((a,b),c,(d,e));")
    <Hypothesis: latent tree (5 equalities, 45 inequalities)>
    """
    graph = Tree.from_newick(tree) if isinstance(tree, str) else Tree(tree)
    leaves = [as_column(leaf) for leaf in graph.leaves]
    _check_size(len(leaves), 3 if inequalities else 4, "A latent tree", 4 * comb(len(leaves), 4))
    distances = graph.leaf_distances()
    quartets = _groups(len(leaves), 4)
    pairings = quartets[:, [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]]]
    # The four-point condition: a tree splits ab|cd exactly when that pairing is the only shortest one.
    lengths = distances[pairings[..., 0], pairings[..., 1]] + distances[pairings[..., 2], pairings[..., 3]]
    is_split = lengths.min(axis=1) < lengths.max(axis=1)
    split = pairings[is_split, lengths[is_split].argmin(axis=1)]
    patterns = [_Pattern(split, [["ac bd", "-ad bc"]], True), _tetrads(quartets[~is_split])]
    if inequalities:
        patterns += [*_triples(len(leaves)), _Pattern(split, [["ac ac bd bd", "-ab ab cd cd"]], False)]
    return _assemble("latent tree", leaves, patterns)


def _tetrads(quartets: NDArray[Any]) -> _Pattern:
    return _Pattern(quartets, [["ac bd", "-ad bc"], ["ac bd", "-ab cd"]], True)


def _triples(count: int) -> list[_Pattern]:
    triples = _groups(count, 3)
    middles = [
        ["ab ab bc bc", "-bb bb ac ac"],
        ["ac ac bc bc", "-cc cc ab ab"],
        ["ab ab ac ac", "-aa aa bc bc"],
    ]
    return [_Pattern(triples, [["-ab ac bc"]], False), _Pattern(triples, middles, False)]


def _groups(count: int, size: int) -> NDArray[np.int32]:
    return np.fromiter(chain.from_iterable(combinations(range(count), size)), np.int32).reshape(-1, size)


def _columns(
    variables: int | Iterable[str], least: int, model: str, terms: Callable[[int], int]
) -> Sequence[Column]:
    if isinstance(variables, int | np.integer):
        count = int(variables)
        _check_size(count, least, model, terms(max(count, 0)))
        return range(count)
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        raise InputError(f"variables must be a number of columns or a list of names, not {variables!r}.")
    names = list(variables)
    _check_size(len(names), least, model, terms(len(names)))
    return [as_column(name) for name in names]


def _check_size(count: int, least: int, model: str, terms: int) -> None:
    if count < least:
        raise InputError(f"{model}: there is nothing to test with {count} variables. Use at least {least}.")
    if terms > MAX_TERMS:
        raise InputError(
            f"{model}: {count} variables give {terms:,} terms, above the limit of {MAX_TERMS:,}. "
            "Test fewer variables."
        )


def _assemble(name: str, columns: Sequence[Column], patterns: list[_Pattern]) -> Hypothesis:
    if repeated := [u for u, v in combinations(columns, 2) if u == v]:
        raise InputError(f"The variable {repeated[0]!r} is listed twice. List each one once.")
    upper = np.triu_indices(len(columns))
    numbers = np.zeros((len(columns), len(columns)), np.int32)
    numbers[upper] = numbers.T[upper] = np.arange(1, len(upper[0]) + 1)
    order = max(len(pattern.polynomials[0][0].split()) for pattern in patterns)
    lengths, signs, factors, kinds = [], [], [], []
    for groups, polynomials, is_equality in patterns:
        terms = list(chain.from_iterable(polynomials))
        letters = np.array([[list(pair.encode()) for pair in term.lstrip("-").split()] for term in terms])
        u, v = np.moveaxis(letters - ord("a"), -1, 0)
        block = np.zeros((len(groups), len(terms), order), np.int32)
        block[..., : u.shape[1]] = numbers[groups[:, u], groups[:, v]]
        factors.append(block.reshape(-1, order))
        signs.append(np.tile([-1.0 if term[0] == "-" else 1.0 for term in terms], len(groups)))
        lengths.append(np.tile([len(polynomial) for polynomial in polynomials], len(groups)))
        kinds.append(np.full(len(groups) * len(polynomials), is_equality))
    return Hypothesis(
        name=name,
        parameters=tuple(map(CovarianceEntry, combinations_with_replacement(columns, 2))),
        starts=np.concatenate([[0], *lengths]).cumsum(),
        coefficients=np.concatenate(signs),
        factors=np.concatenate(factors),
        is_equality=np.concatenate(kinds),
        width=len(columns) if isinstance(columns, range) else None,
    )

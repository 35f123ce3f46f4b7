"""The state paths of a hidden Markov model for one observed sequence."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from algestim.parametric.circuit import Circuit
from algestim.parametric.exact import check_known, feature_names, items_of, split_names
from algestim.parametric.program import Monomial, Program, check_size
from algestim.roots.options import whole_number
from algestim_bridges.errors import InputError

MAX_STEPS = 1_000_000  # states² × symbols


class HiddenMarkov(Circuit):
    """Every path of hidden states for one observed sequence, as a `Circuit`. A witness is such a path.

    The parameters are the transitions `tij` from state i to state j, then the emissions `eio` of symbol o in
    state i. Names longer than one character are joined by underscores: `t_fair_loaded`.

    Args:
        observed: the symbols, as text or a list.
        states: their number, or their names. Their number squared times that of the symbols may be a million.
        symbols: the alphabet; by default those observed, sorted.
        tied: maps a feature's name to the parameters that it counts together.
        forbidden: parameters of probability zero. Paths that use them are left out.
        start: whether to count the first state too, as `si`.
        features: the features to keep, in order; the rest have weight zero. By default each parameter that is
            not tied or forbidden is one.

    >>> tied = {"stay": ["t00", "t11"], "switch": ["t01", "t10"], "wrong": ["e01", "e10"]}
    >>> HiddenMarkov("011010", tied=tied, features=["switch", "wrong"]).viterbi([-1, -3]).witness
    (0, 1, 1, 0, 1, 0)
    """

    def __init__(
        self,
        observed: Any,
        states: int | Sequence[Hashable] = 2,
        *,
        symbols: Any = None,
        tied: Mapping[str, Sequence[str]] | None = None,
        forbidden: Sequence[str] = (),
        features: Sequence[str] | None = None,
        start: bool = False,
    ) -> None:
        self.observed = _symbols(observed, "observed")
        self.symbols = _alphabet(self.observed, symbols)
        is_count = not hasattr(states, "__len__")
        if isinstance(states, str) and len(split_names(states, "states")) == 1:
            raise InputError(
                f"states={states!r} names a single state. Give their number, or names with commas: 'F,B'."
            )
        labels = range(whole_number("states", states, 1)) if is_count else split_names(states, "states")
        if len(labels) ** 2 * len(self.symbols) > MAX_STEPS:
            raise InputError(f"states² × symbols is limited to {MAX_STEPS:,}. Use fewer states or symbols.")
        check_size(len(labels) ** 2 * len(self.observed), "this hidden Markov model")
        self.states = _symbols(labels, "states")

        joint = "" if all(len(str(name)) == 1 for name in (*self.states, *self.symbols)) else "_"
        self._transitions = [[f"t{joint}{i}{joint}{j}" for j in self.states] for i in self.states]
        self._emissions = [[f"e{joint}{i}{joint}{o}" for o in self.symbols] for i in self.states]
        self._starts = [f"s{joint}{i}" for i in self.states]
        rows = [*self._transitions, *self._emissions, self._starts if start else []]
        self.parameters = tuple(name for row in rows for name in row)
        if len({*self.parameters}) < len(self.parameters):
            raise InputError(
                "Two parameters get the same name. Give the states and the symbols distinct names."
            )
        banned = split_names(forbidden, "forbidden")
        check_known(banned, self.parameters, "parameter")
        self._forbidden = {*banned}
        groups = _groups(tied, self.parameters, self._forbidden)
        self.features = feature_names(list(groups) if features is None else features)
        check_known(self.features, groups)
        self._feature_of = {
            name: index for index, feature in enumerate(self.features) for name in groups[feature]
        }

    def _build(self) -> Program:
        count, length = len(self.states), len(self.observed)
        code = {symbol: index for index, symbol in enumerate(self.symbols)}
        observed = np.array([code[symbol] for symbol in self.observed])
        # A step is indexed by its symbol, its state, and the state before it; or `count` for the first step.
        arrivals = [*self._transitions, self._starts]
        steps = [
            (arrivals[i][j], self._emissions[j][o])
            for o in code.values()
            for j in range(count)
            for i in range(count + 1)
        ]
        monomials = [
            Monomial(tuple((self._feature_of[name], 1) for name in step if name in self._feature_of))
            for step in steps
        ]
        allowed = np.array([self._forbidden.isdisjoint(step) for step in steps])
        monomial = np.arange(len(steps), dtype=np.int32).reshape(-1, count, count + 1)[observed]
        exists = allowed[monomial]
        exists[0, :, :count] = exists[1:, :, count] = False
        before = np.arange(1 - count, 1 + (length - 1) * count, dtype=np.int32).reshape(length, 1, count)
        left = np.zeros(monomial.shape, np.int32)
        left[:, :, :count] = before
        last = np.arange(count, dtype=np.int32) + 1 + (length - 1) * count
        return Program.of(
            np.append(exists.sum(axis=2), count),
            np.append(left[exists], last),
            None,
            np.append(monomial[exists], np.full(count, len(steps), np.int32)),
            [*monomials, Monomial(())],
            (2 * length,) * len(self.features),  # a feature may tie a transition to an emission
        )

    def _witness(self, derivation: dict[int, int]) -> tuple[Hashable, ...]:
        nodes = self._program.left[list(derivation)[1:]]
        return tuple(self.states[state] for state in ((nodes - 1) % len(self.states)).tolist())


def _symbols(given: Any, what: str) -> tuple[Any, ...]:
    items = list(given) if isinstance(given, str) else items_of(given, what)
    if not items:
        raise InputError(f"{what} is empty. Give at least one item.")
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    items = [int(item) if isinstance(item, float) and item.is_integer() else item for item in items]
    for position, item in enumerate(items, 1):
        if not isinstance(item, str | int) or not str(item).strip():
            raise InputError(
                f"Item {position} of {what} is {item!r}. Each must be text or a whole number; "
                "remove blanks, and give missing values a symbol of their own."
            )
    return tuple(items)


def _alphabet(observed: tuple[Any, ...], symbols: Any) -> tuple[Any, ...]:
    if symbols is None:
        return tuple(sorted({*observed}, key=lambda symbol: (isinstance(symbol, str), symbol)))
    if isinstance(symbols, int | np.integer):
        symbols = range(min(whole_number("symbols", symbols, 1), MAX_STEPS + 1))
    spelled = {str(symbol): symbol for symbol in observed}  # so that "01" and [0, 1] are one alphabet
    alphabet = tuple(spelled.get(str(symbol), symbol) for symbol in _symbols(symbols, "symbols"))
    if unknown := sorted(map(str, {*observed} - {*alphabet})):
        raise InputError(f"The observed symbol {unknown[0]!r} is not among `symbols`. Add it there.")
    return alphabet


def _groups(tied: Any, parameters: tuple[str, ...], forbidden: set[str]) -> dict[str, list[str]]:
    """The parameters that each feature counts: tied features first, then every other parameter alone."""
    if tied is not None and not isinstance(tied, Mapping):
        raise InputError(
            f"tied must map names to parameters, as in {{'stay': ['t00', 't11']}}, not {tied!r}."
        )
    groups = {name: split_names(members, f"tied[{name!r}]") for name, members in (tied or {}).items()}
    taken = set(forbidden)
    for name, members in groups.items():
        check_known(members, parameters, "parameter")
        if not members:
            raise InputError(f"The tied feature {name!r} counts nothing. List its parameters.")
        for member in members:
            if member in taken:
                raise InputError(
                    f"The parameter {member} is tied twice, or both tied and forbidden. List it once."
                )
            taken.add(member)
    alone = {name: [name] for name in parameters if name not in taken}
    if clashes := [name for name in groups if name in alone]:
        raise InputError(f"The tied feature {clashes[0]!r} has the name of another parameter. Rename it.")
    return groups | alone

"""Building a circuit with Python's operators."""

import itertools
import numbers
from collections.abc import Hashable, Sequence
from typing import Any

from algestim.parametric.exact import feature_names
from algestim.parametric.program import Monomial, Program, repeated
from algestim_bridges.errors import InputError

_serials = itertools.count()


class Node:
    """A polynomial with non-negative whole coefficients, made from `variables` with `+`, `*` and `**`.

    Nothing is expanded, and a node that is used many times is evaluated once.

    >>> from algestim.parametric import Circuit
    >>> x, y = variables("x y")
    >>> Circuit((x**2).labelled("long") + y).viterbi([1, 1]).witness
    {'long': 1}
    """

    __slots__ = ("_coefficient", "_label", "_serial", "_terms", "_variable")

    def __init__(
        self,
        *terms: tuple["Node", ...],
        coefficient: int = 1,
        variable: str | None = None,
        label: Hashable = None,
    ) -> None:
        self._terms = terms  # each a product of at most two nodes
        self._coefficient = coefficient
        self._variable = variable
        self._label = label
        self._serial = next(_serials)

    def labelled(self, label: Hashable) -> "Node":
        """The same polynomial; a witness that passes through it reports `label`."""
        return Node((self,), label=label)

    def __add__(self, other: "Node | int") -> "Node":
        return Node((self,), (as_node(other),))

    def __mul__(self, other: "Node | int") -> "Node":
        return Node((self, as_node(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> "Node":
        times = _natural(exponent)
        return repeated(Node.__mul__, self, times) if times else as_node(1)

    def _refuse(self, *_: object) -> "Node":
        raise InputError("A circuit cannot subtract or divide. Use +, * and whole powers.")

    __sub__ = __rsub__ = __neg__ = __truediv__ = __rtruediv__ = _refuse


def variables(names: str | Sequence[str]) -> tuple[Node, ...]:
    """A `Node` for each feature, from a list of `names` or text such as "x y z".

    >>> len(variables("x y z"))
    3
    """
    return tuple(Node((), variable=name) for name in feature_names(names))


def as_node(value: Any) -> Node:
    if isinstance(value, Node):
        return value
    coefficient = _natural(value)
    return Node((), coefficient=coefficient) if coefficient else Node()


def _natural(value: Any) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise InputError(
            f"A circuit's coefficients and powers must be whole numbers from 0 up, not {value!r}."
        )
    return int(value)


def flatten(result: Node, features: Any) -> tuple[tuple[str, ...], Program, dict[int, Hashable]]:
    """The features (by default in order of creation), the program, and the label of each labelled term."""
    found, stack = {result}, [result]
    while stack:
        new = {child for term in stack.pop()._terms for child in term} - found
        found |= new
        stack += new
    nodes = sorted(found, key=lambda node: node._serial)  # a node is always younger than its parts
    used = list(dict.fromkeys(node._variable for node in nodes if node._variable is not None))
    names = feature_names(used if features is None else features)
    if missing := [name for name in used if name not in names]:
        raise InputError(
            f"The circuit uses {', '.join(missing)}, which `features` does not list. Add it there."
        )

    position = {node: index + 1 for index, node in enumerate(nodes)}
    monomials: dict[Monomial, int] = {}
    degrees = [(0,) * len(names)]
    rows: list[tuple[int, int, int]] = []
    labels = {}
    for node in nodes:
        own = tuple(int(name == node._variable) for name in names)
        monomial = monomials.setdefault(Monomial.of(own, node._coefficient), len(monomials))
        degree = own
        if node._label is not None:
            labels[len(rows)] = node._label
        for term in node._terms:
            left, right, *_ = *(position[child] for child in term), 0, 0
            rows.append((left, right, monomial))
            degree = tuple(
                max(d, a + b) for d, a, b in zip(degree, degrees[left], degrees[right], strict=True)
            )
        degrees.append(degree)
    columns = [[row[column] for row in rows] for column in range(3)]
    sizes = [len(node._terms) for node in nodes]
    largest = tuple(map(max, zip(*degrees, strict=True)))
    return names, Program.of(sizes, columns[0], columns[1], columns[2], list(monomials), largest), labels

"""Cones of weight vectors: the weights that a user admits, or those under which one vertex wins."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from algestim.algebra.derivatives import derivative
from algestim.data.labels import by_name, is_frame
from algestim.parametric.exact import (
    PerFeature,
    Vector,
    Weights,
    dot,
    feature_names,
    integer_array,
    items_of,
    negated,
    primitive,
    unit_vectors,
)
from algestim.parametric.polytopes.hull import Hull
from algestim_bridges.errors import InputError


@dataclass(frozen=True, eq=False)
class Cone:
    """The weights c with `inequalities @ c <= 0`.

    These are also the sums of non-negative multiples of the rows of `generators` and any multiples of the
    rows of `lines`.

    >>> Cone.spanned_by([[1, 0], [1, 1]], ["x", "y"]).contains([2, 1])
    True
    """

    features: tuple[str, ...]
    inequalities: NDArray[Any]
    generators: NDArray[Any]
    lines: NDArray[Any]

    @classmethod
    def of(
        cls,
        features: tuple[str, ...],
        inequalities: Iterable[Vector],
        generators: Iterable[Vector],
        lines: Iterable[Vector] = (),
    ) -> "Cone":
        parts = (inequalities, generators, lines)
        return cls(features, *(integer_array(sorted(rows), len(features)) for rows in parts))

    @classmethod
    def spanned_by(cls, weights: Iterable[PerFeature], features: Sequence[str]) -> "Cone":
        """The cone of all non-negative combinations of some weight vectors."""
        names = feature_names(features)
        inequalities, equations = _polar(_rows(weights, names), len(names))
        return _admissible([*inequalities, *equations, *map(negated, equations)], names)

    @property
    def interior(self) -> NDArray[Any]:
        """Whole-number weights strictly inside the cone."""
        zero = [0] * len(self.features)
        return integer_array(
            primitive([sum(column) for column in zip(zero, *self.generators.tolist(), strict=True)])
        )

    def contains(self, weights: PerFeature, *, strictly: bool = False) -> bool:
        """Whether the weights lie in the cone; with `strictly`, in its interior."""

        integers = Weights.read(weights, self.features).integers
        return all(dot(row, integers) <= -strictly for row in self.inequalities.tolist())

    def __str__(self) -> str:
        return (
            "\n".join(f"{self._linear(negated(row))} >= 0" for row in self.inequalities.tolist())
            or "all weights"
        )

    def _linear(self, row: Vector) -> str:
        terms = [
            f"{'-' if entry < 0 else '+'} {f'{abs(entry)}*' if abs(entry) > 1 else ''}{name}"
            for entry, name in zip(row, self.features, strict=True)
            if entry
        ]
        text = " ".join(terms)
        return text[2:] if text[0] == "+" else "-" + text[2:]


def read_cone(cone: Any, features: tuple[str, ...]) -> Cone:
    """A pointed, full-dimensional cone, from any of the forms that `Circuit.envelope` takes."""
    if isinstance(cone, Cone):
        if cone.features != features:
            raise InputError(f"The cone is for {', '.join(cone.features)}, not for {', '.join(features)}.")
        cone = cone.inequalities
    if isinstance(cone, str):
        if cone in ("negative", "positive"):
            units = unit_vectors(len(features))
            return _admissible(units if cone == "negative" else list(map(negated, units)), features)
        if not {*"<>≤≥="} & {*cone}:
            raise InputError(
                f"The cone {cone!r} is neither 'negative', 'positive' nor conditions "
                f"such as '{features[0]} < 0'."
            )
        cone = cone.split(",")
    if is_frame(cone):
        cone = by_name(cone, features, "The columns of the cone", any_labels=True)
    rows: list[Any] = []
    for item in items_of(cone, "The cone"):
        rows += _condition_rows(item, features) if isinstance(item, str) else [item]
    return _admissible(_rows(rows, features), features)


def _condition_rows(text: str, features: tuple[str, ...]) -> list[list[str]]:
    from algestim.algebra.text.reading import read_conditions

    rows = []
    for condition in read_conditions(text, features):
        slopes = [derivative(condition.expression, name) for name in features]
        is_linear = not any(slope.names for slope in slopes)
        if (
            ">" not in condition.relation
            or not is_linear
            or condition.expression.substitute(dict.fromkeys(features, 0))
        ):
            raise InputError(
                f"{text!r} does not describe a cone. Write linear inequalities without a constant term, "
                f"such as '{features[0]} < 0'."
            )
        rows.append([str(-slope) for slope in slopes])
    return rows


def _rows(rows: Any, features: tuple[str, ...]) -> list[Vector]:
    vectors = [primitive(Weights.read(row, features).integers) for row in items_of(rows, "The cone")]
    return [vector for vector in vectors if any(vector)]


def _polar(rows: Iterable[Vector], width: int) -> tuple[list[Vector], list[Vector]]:
    """Generators and lines of the cone of all c with row · c <= 0."""
    hull = Hull(width)
    for row in rows:
        hull.insert(row)
    return [negated(facet.form) for facet in hull.facets.values()], hull.equations


def _admissible(inequalities: list[Vector], features: tuple[str, ...]) -> Cone:
    generators, lines = _polar(inequalities, len(features))
    if lines:
        raise InputError(
            f"The cone is not pointed: it holds both the weights {list(lines[0])} for {', '.join(features)} "
            "and their negatives. Restrict it further, for instance to one sign for each weight."
        )
    needed, equations = _polar(generators, len(features))
    if equations:
        raise InputError(
            "The cone has no interior: its conditions contradict each other or force an equation. "
            "Loosen them; to make two weights equal, tie their features instead."
        )
    return Cone.of(features, needed, generators)

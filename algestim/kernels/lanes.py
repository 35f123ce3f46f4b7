"""The operations that kernels are written in.

Compiled, each acts on WIDTH paths at once, in the arithmetic that the register file's dtype names. Run as
plain Python, each acts on one path in flint's numbers. One kernel source thus serves every precision.

Complex values live in register files and move through `load` and `store`. Real ones, which only steer,
live in float arrays of shape (rows, lanes) and move through `read` and `write`. A table holds single
complex values, one a row, with a column for each limb.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, overload, register_model, type_callable

from algestim.kernels.numbers.complex import Ball, Double, DoubleDouble
from algestim.kernels.numbers.multi_double import OctoDouble, QuadDouble
from algestim.kernels.numbers.vectors import MASK, VECTOR, WIDTH, Vector, any_lane


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, layout: Any, arithmetic: Any = None) -> None:
        self.layout, self.arithmetic = layout, arithmetic
        super().__init__(name=f"{name}Lanes")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.layout)


_REAL, _MASK = Lanes("Real", VECTOR), Lanes("Mask", MASK)
_DOUBLE, _BALL, *_FINE = _COMPLEX = [
    Lanes(kind.__name__, ir.ArrayType(VECTOR, len(kind.fields)), kind)
    for kind in (Double, Ball, DoubleDouble, QuadDouble, OctoDouble)
]


def register_dtype(arithmetic: type[Double]) -> np.dtype[Any]:
    return np.dtype([(field, np.float64, WIDTH) for field in arithmetic.fields])


def _held_in(registers: Any) -> Lanes:
    return next(kind for kind in _COMPLEX if set(kind.arithmetic.fields) == set(registers.dtype.fields))


class _Site:
    """One use of an operation in a kernel: turns numba's values into vectors, and back."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature.args, values
        self.result = signature.return_type

    def parts(self, k: int) -> list[Vector]:
        count = self.kinds[k].layout.count
        return [Vector(self.builder, self.builder.extract_value(self.values[k], p)) for p in range(count)]

    def real(self, k: int) -> Vector:
        if self.kinds[k] == _REAL:
            return Vector(self.builder, self.values[k])
        return Vector.splat(self.builder, self._cast(k, types.float64))

    def index(self, k: int) -> Any:
        return self._cast(k, types.intp)

    def _cast(self, k: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.values[k], self.kinds[k], kind)

    def addresses(self, k: int, element: Any, count: int) -> list[Any]:
        """The `count` elements in the row of array argument k that argument k + 1 names."""
        data = self.context.make_array(self.kinds[k])(self.context, self.builder, self.values[k]).data
        rows = self.builder.bitcast(data, ir.ArrayType(element, count).as_pointer())
        return [self.builder.gep(rows, [self.index(k + 1), ir.IntType(32)(p)]) for p in range(count)]

    def fetch(self, address: Any) -> Vector:
        return Vector(self.builder, self.builder.load(address, align=8))

    def pack(self, value: Any) -> Any:
        if value is None:
            return self.context.get_dummy_value()
        if not isinstance(value, list):
            return value.value if isinstance(value, Vector) else value
        packed = ir.Constant(self.result.layout, ir.Undefined)
        for p, part in enumerate(self.padded(value, self.result)):
            packed = self.builder.insert_value(packed, part.value, p)
        return packed

    @staticmethod
    def padded(parts: list[Vector], kind: Lanes) -> list[Vector]:
        return parts + [parts[0].like(0.0)] * (kind.layout.count - len(parts))


def _compiled(
    function: Any, result: Callable[..., Any], build: Callable[[_Site], Any], *patterns: tuple[Any, ...]
) -> None:
    """Give `function` a compiled form: `result` maps argument types to its type, and `build` emits it."""
    type_callable(function)(lambda context: result)
    for pattern in patterns or [(types.VarArg(types.Any),)]:

        @lower_builtin(function, *pattern)  # type: ignore[untyped-decorator]
        def lower(*use: Any) -> Any:
            site = _Site(*use)
            return site.pack(build(site))


def load(registers: Any, row: int) -> Any:
    return registers[row]


def store(registers: Any, row: int, value: Any) -> None:
    registers[row] = value


def read(reals: Any, row: int) -> Any:
    return reals[row, 0]


def write(reals: Any, row: int, value: Any) -> None:
    reals[row, 0] = value


def broadcast(registers: Any, table: Any, row: int) -> Any:
    """A table's entry in every lane."""
    return table[row, 0]


def put(registers: Any, row: int, lane: int, table: Any, entry: int) -> None:
    registers[row] = table[entry, 0]


def take(registers: Any, row: int, lane: int, table: Any, entry: int) -> None:
    table[entry, 0] = registers[row]


def number(registers: Any, real: Any) -> Any:
    """A real value as a complex one, in the arithmetic of `registers`."""
    return acb(real)


def convert(registers: Any, value: Any) -> Any:
    """A double, exactly, in the arithmetic of `registers`; or the leading double of anything."""
    return value.mid()


def rough(value: Any) -> Any:
    """Its leading double, for quick arithmetic that only steers. `convert` takes the result back."""
    return value


def invert(value: Any) -> Any:
    return 1 / value


def exp(value: Any) -> Any:
    return value.exp()


def size(value: Any) -> Any:
    """At least the modulus, and at most about √2 times it."""
    return np.float64(float(value.abs_upper())) * (1 + 2.0**-50) + 1e-300


def real_part(value: Any) -> Any:
    return np.float64(float(value.real))


def radius(ball: Any) -> Any:
    return np.float64(float(ball.rad()))


def widen(ball: Any, amount: Any) -> Any:
    """A ball that holds the disc of radius `amount` about this one's midpoint."""
    return ball.mid() + acb(arb(0, float(amount)), arb(0, float(amount))) if amount < math.inf else acb("nan")


def around(fine: Any, rough: Any) -> Any:
    """The tightest ball that two evaluations at one point give."""
    return rough


def select(mask: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen if mask else otherwise


def anywhere(mask: Any) -> bool:
    return bool(mask)


def larger(a: Any, b: Any) -> Any:
    """The larger of two reals, and not a number if either is none."""
    return a if a > b or a != a else b


def splat(scalar: float) -> Any:
    return np.float64(scalar)


def _register_rows(site: _Site) -> list[Any]:
    return site.addresses(0, VECTOR, _held_in(site.kinds[0]).layout.count)


def _store(site: _Site, addresses: list[Any], parts: list[Vector]) -> None:
    for address, part in zip(addresses, parts, strict=True):
        site.builder.store(part.value, address, align=8)


def _move(site: _Site, inward: bool) -> None:
    rows = _register_rows(site)
    for row, entry in zip(rows, site.addresses(3, ir.DoubleType(), len(rows)), strict=True):
        lane = site.builder.gep(site.builder.bitcast(row, entry.type), [site.index(2)])
        source, target = (entry, lane) if inward else (lane, entry)
        site.builder.store(site.builder.load(source), target)


def _broadcast(site: _Site) -> list[Vector]:
    entries = site.addresses(1, ir.DoubleType(), site.result.layout.count)
    return [Vector.splat(site.builder, site.builder.load(entry)) for entry in entries]


def _select(site: _Site) -> Any:
    if site.result == _REAL:
        return site.real(1).where(site.values[0], site.real(2))
    return [a.where(site.values[0], b) for a, b in zip(site.parts(1), site.parts(2), strict=True)]


def _larger(site: _Site) -> Vector:
    a, b = site.real(0), site.real(1)
    return a.where(
        site.builder.or_(a.compare(">", b), site.builder.fcmp_unordered("uno", a.value, a.value)), b
    )


def _unary(name: str) -> Callable[[_Site], Any]:
    return lambda site: getattr(site.kinds[0].arithmetic, name)(site.parts(0))


_compiled(load, lambda r, row: _held_in(r), lambda s: [s.fetch(address) for address in _register_rows(s)])
_compiled(
    store,
    lambda r, row, value: types.none if value == _held_in(r) else None,
    lambda s: _store(s, _register_rows(s), s.parts(2)),
)
_compiled(read, lambda reals, row: _REAL, lambda s: s.fetch(s.addresses(0, VECTOR, 1)[0]))
_compiled(
    write, lambda reals, row, value: types.none, lambda s: _store(s, s.addresses(0, VECTOR, 1), [s.real(2)])
)
_compiled(broadcast, lambda r, table, row: _held_in(r), _broadcast)
_compiled(put, lambda r, row, lane, table, entry: types.none, lambda s: _move(s, inward=True))
_compiled(take, lambda r, row, lane, table, entry: types.none, lambda s: _move(s, inward=False))
_compiled(number, lambda r, real: _held_in(r), lambda s: [s.real(1)])
_compiled(convert, lambda r, value: _held_in(r), lambda s: s.parts(1)[:2])
_compiled(rough, lambda value: _DOUBLE, lambda s: s.parts(0)[:2])
_compiled(invert, lambda value: value, _unary("invert"))
_compiled(exp, lambda value: None if value in _FINE else value, _unary("exp"), (_DOUBLE,), (_BALL,))
_compiled(size, lambda value: _REAL, _unary("size"))
_compiled(real_part, lambda value: _REAL, lambda s: s.parts(0)[0])
_compiled(radius, lambda ball: _REAL, lambda s: s.parts(0)[2])
_compiled(widen, lambda ball, amount: _BALL, lambda s: [*s.parts(0)[:2], s.real(1)])
_compiled(around, lambda fine, rough: _BALL, lambda s: Ball.around(s.parts(0), s.parts(1)))
_compiled(select, lambda mask, a, b: a if a in _COMPLEX else _REAL, _select)
_compiled(anywhere, lambda mask: types.boolean, lambda s: any_lane(s.builder, s.values[0]))
_compiled(larger, lambda a, b: _REAL, _larger)
_compiled(splat, lambda scalar: _REAL, lambda s: s.real(0))
_compiled(abs, lambda a: _REAL if a == _REAL else None, lambda s: abs(s.real(0)), (_REAL,))


def _arithmetic_result(a: Any, b: Any) -> Any:
    return a if isinstance(a, Lanes) else b if b == _REAL else None


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[_Site], Any]:
    def build(site: _Site) -> Any:
        kind = site.result.arithmetic
        if kind is None:
            return operation(site.real(0), site.real(1))
        if operation is operator.mul and site.kinds[1] not in _COMPLEX:
            return kind.scale(site.parts(0), site.real(1))
        if operation is operator.mul:
            return kind.multiply(site.parts(0), site.parts(1))
        other = {operator.add: site.parts(1), operator.sub: kind.negate(site.parts(1))}[operation]
        return kind.add(site.parts(0), other)

    return build


def _comparison(sign: str) -> Callable[[_Site], Any]:
    return lambda site: site.real(0).compare(sign, site.real(1))


_PAIRS = ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes))
for _operation in (operator.add, operator.sub, operator.mul, operator.truediv):
    _compiled(_operation, _arithmetic_result, _arithmetic(_operation), *_PAIRS)
for _operation, _sign in ((operator.gt, ">"), (operator.lt, "<"), (operator.eq, "==")):
    _compiled(_operation, lambda a, b: _MASK if a == _REAL else None, _comparison(_sign), *_PAIRS[:2])

_TERMS = 16  # of the series of exp


@overload(exp)  # type: ignore[untyped-decorator]
def _fine_exp(value: Any) -> Any:
    """The series at a small share of the argument, squared back up. Whole coefficients keep it exact."""
    if value not in _FINE:
        return None
    halvings = 6 + 25 * value.layout.count // 16  # enough for arguments up to 300

    def series(value: Any) -> Any:
        small, one, coefficient = value * 0.5**halvings, _one(value), 1.0
        result = one
        for k in range(_TERMS, 0, -1):
            coefficient *= k
            result = result * small + one * coefficient
        result = result * invert(one * coefficient)
        for _ in range(halvings):
            result = result * result
        return result

    return series


def _one(like: Any) -> Any:
    return acb(1)


_compiled(_one, lambda like: like, lambda s: [s.parts(0)[0].like(1.0)])

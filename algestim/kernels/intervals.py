"""Real intervals for kernels, eight at a time in the vector lanes. They work in compiled code only.

`interval(low, high)` makes them from scalars or from the real lanes of `kernels.lanes`, and `lower` and
`upper` give real lanes back. They take +, -, * and / with each other and with scalars, and the functions
below. `fetch` and `keep` move them from and to C-ordered arrays of shape (rows, 2, WIDTH).

With arrays of shape (rows, WIDTH) the same source computes in plain floats.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from algestim.kernels.lanes import _REAL, _compiled, _Site
from algestim.kernels.numbers.real import Float, Interval, Parts
from algestim.kernels.numbers.vectors import VECTOR, Vector


class _Reals(types.Type):  # type: ignore[misc]
    def __init__(self, arithmetic: Any) -> None:
        self.layout, self.arithmetic = ir.ArrayType(VECTOR, arithmetic.size), arithmetic
        super().__init__(name=f"{arithmetic.__name__}Reals")


@register_model(_Reals)
class _RealsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Reals) -> None:
        super().__init__(manager, kind, kind.layout)


_FLOAT, _INTERVAL = _Reals(Float), _Reals(Interval)


def _operation(name: str, result: Callable[..., Any], build: Callable[[_Site], Any]) -> Any:
    def operation(*operands: Any) -> Any:
        raise TypeError(f"{name} works in compiled code only.")

    operation.__name__ = operation.__qualname__ = name
    _compiled(operation, result, build)
    return operation


def _operand(site: _Site, k: int) -> Parts:
    return site.parts(k) if isinstance(site.kinds[k], _Reals) else [site.real(k)] * site.result.layout.count


def _common(a: Any, b: Any) -> Any:
    return a if isinstance(a, _Reals) else b if isinstance(b, _Reals) else None


def _unary(name: str) -> Any:
    return _operation(name, lambda a: a, lambda s: getattr(s.result.arithmetic, name)(s.parts(0)))


def _binary(name: str) -> Any:
    return _operation(
        name, _common, lambda s: getattr(s.result.arithmetic, name)(_operand(s, 0), _operand(s, 1))
    )


def _keep(site: _Site) -> None:
    parts = site.parts(2)
    for address, part in zip(site.addresses(0, VECTOR, len(parts)), parts, strict=True):
        site.builder.store(part.value, address, align=8)


def _spread(site: _Site) -> Parts:
    entries = site.addresses(0, ir.DoubleType(), site.result.layout.count)
    return [Vector.splat(site.builder, site.builder.load(entry)) for entry in entries]


interval = _operation("interval", lambda low, high: _INTERVAL, lambda s: [s.real(0), s.real(1)])
lower = _operation("lower", lambda a: _REAL, lambda s: s.parts(0)[0])
upper = _operation("upper", lambda a: _REAL, lambda s: s.parts(0)[-1])
fetch = _operation(
    "fetch",
    lambda array, row: _INTERVAL if array.ndim == 3 else _FLOAT,
    lambda s: [s.fetch(address) for address in s.addresses(0, VECTOR, s.result.layout.count)],
)
keep = _operation("keep", lambda array, row, value: types.none, _keep)
# One entry in every lane: of an array of shape (entries, 2) for intervals, or (entries,) for floats.
spread = _operation("spread", lambda table, entry: _INTERVAL if table.ndim == 2 else _FLOAT, _spread)

square, inverse, sqrt, exp, log = map(_unary, ("square", "inverse", "sqrt", "exp", "log"))
sin, atan, lgamma, digamma, trigamma = map(_unary, ("sin", "atan", "lgamma", "digamma", "trigamma"))
scale, smaller, meet = map(_binary, ("scale", "smaller", "meet"))

_OPERATORS: dict[Any, Callable[[Any, Parts, Parts], Any]] = {
    operator.add: lambda kind, a, b: kind.add(a, b),
    operator.sub: lambda kind, a, b: kind.add(a, kind.negate(b)),
    operator.mul: lambda kind, a, b: kind.multiply(a, b),
    operator.truediv: lambda kind, a, b: kind.multiply(a, kind.inverse(b)),
}


def _register(sign: Any, rule: Callable[[Any, Parts, Parts], Any]) -> None:
    pairs = (_Reals, _Reals), (_Reals, types.Number), (types.Number, _Reals)
    _compiled(sign, _common, lambda s: rule(s.result.arithmetic, _operand(s, 0), _operand(s, 1)), *pairs)


for _sign, _rule in _OPERATORS.items():
    _register(_sign, _rule)
_compiled(operator.neg, lambda a: _common(a, a), lambda s: s.result.arithmetic.negate(s.parts(0)), (_Reals,))

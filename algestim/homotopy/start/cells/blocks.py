"""Blocks of eight floats as one numba value, read and written through bare pointers.

The loops of a pivot are too short for the compiler's own vectoriser, whose set-up would cost more than the
work. LLVM splits a block into whatever registers the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

BLOCK = 8
_VECTOR = ir.VectorType(ir.DoubleType(), BLOCK)
_INDEX = ir.IntType(32)


class _BlockType(types.Type):  # type: ignore[misc]
    pass


_block = _BlockType("CellBlock")
_floats = types.CPointer(types.float64)
register_model(_BlockType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _declare(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
    template = type("Template", (ConcreteTemplate,), {"key": function, "cases": [signature]})
    infer_global(function, types.Function(template))
    lower_builtin(function, *signature.args)(lambda _context, builder, _, values: emit(builder, *values))


def _primitive(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that emits LLVM instructions; they leave out its first argument."""

    def declare(emit: Callable[..., Any]) -> Any:
        _declare(emit, signature, emit)
        return emit

    return declare


def _call(builder: Any, name: str, *blocks: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(blocks))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{BLOCK}f64")
    return builder.call(function, blocks)


def _shuffle(builder: Any, block: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(block, block, ir.Constant(ir.VectorType(_INDEX, BLOCK), order))


def _fold(builder: Any, block: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for stride in (4, 2, 1):
        block = combine(block, _shuffle(builder, block, [lane ^ stride for lane in range(BLOCK)]))
    return builder.extract_element(block, _INDEX(0))


def _place(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), _VECTOR.as_pointer())


_declare(operator.add, _block(_block, _block), ir.IRBuilder.fadd)
_declare(operator.sub, _block(_block, _block), ir.IRBuilder.fsub)
_declare(operator.mul, _block(_block, _block), ir.IRBuilder.fmul)
_declare(operator.truediv, _block(_block, _block), ir.IRBuilder.fdiv)


@_primitive(_floats(types.float64[::1]))
def address(builder: Any, array: Any) -> Any:
    """The pointer to an array's data, which spares reference counts and tests for negative indices."""
    return builder.extract_value(array, 4)


_declare(address, types.CPointer(types.int64)(types.int64[::1]), address)


@_primitive(_block(_floats, types.int64))
def load(builder: Any, pointer: Any, offset: Any) -> Any:
    return builder.load(_place(builder, pointer, offset), align=8)


@_primitive(_block(_floats, types.int64, _block))
def store(builder: Any, pointer: Any, offset: Any, block: Any) -> Any:
    builder.store(block, _place(builder, pointer, offset), align=8)
    return block


@_primitive(_block(types.float64))
def fill(builder: Any, number: Any) -> Any:
    return _shuffle(builder, builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0)), [0] * BLOCK)


@_primitive(_block(types.float64))
def count_from(builder: Any, number: Any) -> Any:
    return builder.fadd(fill(builder, number), _VECTOR([float(lane) for lane in range(BLOCK)]))


@_primitive(_block(_block, _block, _block))
def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd", left, right, addend)


@_primitive(_block(_block))
def magnitude(builder: Any, block: Any) -> Any:
    return _call(builder, "fabs", block)


@_primitive(_block(_block))
def nearest_integer(builder: Any, block: Any) -> Any:
    return _call(builder, "rint", block)


@_primitive(_block(_block, _block, _block, _block))
def if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


@_primitive(_block(_block, _block))
def larger(builder: Any, left: Any, right: Any) -> Any:
    return if_less(builder, left, right, right, left)


@_primitive(types.float64(_block))
def largest(builder: Any, block: Any) -> Any:
    return _fold(builder, block, lambda left, right: larger(builder, left, right))


@_primitive(types.float64(_block))
def total(builder: Any, block: Any) -> Any:
    return _fold(builder, block, builder.fadd)

"""Numba kernels: compiled at their first call, without the GIL, and kept between runs.

This file holds all that decides their machine code, so a change to it compiles every kernel again.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from algestim.runtime.dispatchers import adapt, known_options

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, without the GIL, and keep the result between runs."""
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references each time it passes an array on."""
    return _compiled(function, _nrt=False)


def _compiled(function: Function, **private: bool) -> Function:
    options = known_options(no_cfunc_wrapper=True, **private)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    adapt(dispatcher, function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Let kernels call `function`. It stays a plain Python function too."""
    options = known_options(no_cfunc_wrapper=True)
    return cast(Function, register_jitable(error_model="numpy", **options)(function))

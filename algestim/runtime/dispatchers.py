"""What kernels ask of numba beyond its documented interface.

Each is an improvement only: where a release of numba lacks a name used here, kernels work without it.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from algestim.runtime.deadline import current, in_thread
from algestim.runtime.forking import held_across_fork


def known_options(**options: bool) -> dict[str, bool]:
    """Those of some undocumented options that this numba has."""
    with suppress(AttributeError):
        known = numba.core.cpu.CPUTargetOptions
        return {name: value for name, value in options.items() if hasattr(known, name)}
    return {}


def adapt(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Give a kernel our cache, and let a time limit or Ctrl-C end the wait for its compilation."""
    with suppress(ImportError, AttributeError, TypeError):
        from algestim.runtime.kernel_cache import KernelCache

        dispatcher._cache = KernelCache(function)
    with suppress(AttributeError):
        compile_here, compiler = dispatcher._compile_for_args, numba.core.compiler_lock.global_compiler_lock
        is_compiling = compiler.is_locked

        def compile_stoppably(*arguments: Any, **keywords: Any) -> Any:
            limit = current.get()
            # A helper thread can be abandoned already, and a new one would wait for the locks of this one.
            if limit is None or limit.stops or is_compiling() or _is_being_imported(function.__module__):
                return compile_here(*arguments, **keywords)
            return in_thread(lambda: compile_here(*arguments, **keywords))

        dispatcher._compile_for_args = compile_stoppably


def _is_being_imported(module: str) -> bool:
    return bool(getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False))


with suppress(AttributeError):
    held_across_fork.append(numba.core.compiler_lock.global_compiler_lock)

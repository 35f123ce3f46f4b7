"""Numba kernels, cached on disk under the content of their source.

Numba's own cache looks only at the date of a kernel's file, so it would run stale code after a change to a
function that the kernel calls. Here the key covers the kernel's file, and every file of ours that it imports,
directly or not.
"""

import contextlib
import hashlib
import inspect
import logging
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.extending import register_jitable

from algestim.runtime.files import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)", re.MULTILINE)

logger = logging.getLogger("algestim.kernels")


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, without the GIL, and keep the result between runs."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so need not count references each time it passes an array on."""
    return _cached(function, _nrt=False)


def _cached(function: Function, **options: bool) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Let kernels call `function`. It stays a plain Python function too."""
    return cast(Function, register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


@cache
def _source_key(module: str) -> str:
    sources = _sources(module, Path(inspect.getfile(sys.modules[module])).parent, {})
    return _digest(numba.__version__.encode(), sys.version.encode(), *sorted(sources.values()))


def _sources(module: str, folder: Path, found: dict[str, bytes]) -> dict[str, bytes]:
    """The text of a module of algestim or of `folder`, and of those that it imports."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and module not in found and (module.startswith("algestim.") or Path(file).parent == folder):
        found[module] = Path(file).read_bytes()
        for package, names in _IMPORT.findall(found[module].decode()):
            for name in [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]:
                _sources(name, folder, found)
    return found


class _KernelCache(caching.NullCache):  # type: ignore[misc]
    """One file pair for each signature and processor, so that two first runs cannot mix up their entries."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _entry(self, signature: Any, codegen: Any) -> Any:
        source_key = _source_key(self._function.__module__)
        variant = _digest(repr((self._function.__module__, signature, codegen.magic_tuple())).encode())
        folder = cache_folder() / "kernels" / source_key
        return caching.IndexDataCacheFile(str(folder), f"{self._function.__name__}-{variant}", source_key)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        # A damaged entry can fail to unpickle in any way; it only costs a compilation.
        with contextlib.suppress(Exception):
            payload = self._entry(signature, context.codegen()).load("kernel")
            if payload is not None:
                return numba.core.compiler.CompileResult._rebuild(context, *payload)
        logger.info("Compiling %s", self._function.__name__)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        entry = self._entry(tuple(signature), result.codegen)
        with contextlib.suppress(OSError):
            Path(entry._cache_path).mkdir(parents=True, exist_ok=True)
            entry.flush()
            entry.save("kernel", result._reduce())

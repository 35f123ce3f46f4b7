"""Compiled kernels on disk, under the content of their source.

Numba's own cache looks only at the date of a kernel's file, so it would run stale code after a change to a
function that the kernel calls. Here the key covers the kernel's file, and every file of ours that it imports,
directly or not. Each entry starts with a checksum, since damaged machine code would crash the process.
"""

import hashlib
import inspect
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from algestim.runtime.files import cache_folder, write_atomically

_IMPORT = re.compile(r"^from (\S+) import (\([^)]*\)|.*)", re.MULTILINE)
_DECORATORS = "algestim.runtime.compiled"  # what it imports has no effect on machine code
_DIGEST_LENGTH = 32

logger = logging.getLogger("algestim.kernels")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:_DIGEST_LENGTH]


@cache
def _source_key(module: str) -> str:
    sources = _sources(module, Path(inspect.getfile(sys.modules[module])).parent, {})
    versions = (numba.__version__, llvmlite.__version__, sys.version)
    return _digest(repr(versions).encode(), *sorted(sources.values()))


def _sources(module: str, folder: Path, found: dict[str, bytes]) -> dict[str, bytes]:
    """The text of a module of algestim or of `folder`, and of those that it imports."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and module not in found and (module.startswith("algestim.") or Path(file).parent == folder):
        found[module] = Path(file).read_bytes()
        for package, names in _IMPORT.findall(found[module].decode()) if module != _DECORATORS else ():
            for name in [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))]:
                _sources(name, folder, found)
    return found


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature and processor. Any failure to read or write it only costs a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: Any, codegen: Any) -> Path:
        module, name = self._function.__module__, self._function.__name__
        variant = _digest(repr((module, tuple(signature), codegen.magic_tuple())).encode())
        return cache_folder() / "kernels" / _source_key(module) / f"{name}-{variant}.kernel"

    def load_overload(self, signature: Any, context: Any, *_: Any, **__: Any) -> Any:
        with suppress(Exception):
            rtsys.initialize(context)  # the allocator; the rest of numba is needed only to compile
            path = self._path(signature, context.codegen())
            content = path.read_bytes()
            checksum, payload = content[:_DIGEST_LENGTH], content[_DIGEST_LENGTH:]
            if checksum == _checksum(path, payload):
                return CompileResult._rebuild(context, *pickle.loads(payload))
        logger.info("Compiling %s", self._function.__name__)
        return None

    def save_overload(self, signature: Any, result: Any, *_: Any, **__: Any) -> None:
        with suppress(Exception):
            path, payload = self._path(signature, result.codegen), dumps(result._reduce())
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, _checksum(path, payload) + payload)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the file's name too, so that one entry cannot pass for another."""
    return _digest(path.parent.name.encode(), path.name.encode(), payload).encode()

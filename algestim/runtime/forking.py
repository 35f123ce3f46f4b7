"""Keep a forked process from waiting for ever on a lock that one of its parent's other threads held."""

import importlib
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

_OURS = ("algestim", "algestim_bridges")
_LOADED_LATE = (*_OURS, "flint", "llvmlite", "numba", "numpy", "pandas", "scipy", "sympy")


def around_fork(**hooks: Callable[[], Any]) -> None:
    """`os.register_at_fork`, on the systems that fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**hooks)


def in_forked_child(function: Callable[[], None]) -> Callable[[], None]:
    around_fork(after_in_child=function)
    return function


def is_being_imported(name: str) -> bool:
    return bool(getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False))


def _modules_of(packages: tuple[str, ...]) -> list[str]:
    return [name for name in list(sys.modules) if name.partition(".")[0] in packages]


def _await_imports() -> None:
    """To import a module that another thread is importing is to wait for that thread."""
    if threading.active_count() > 1:
        for name in filter(is_being_imported, _modules_of(_LOADED_LATE)):
            with suppress(ImportError):
                importlib.import_module(name)


def _free_cached_properties() -> None:
    """Before Python 3.12, each holds a lock while it computes."""
    classes = (
        c for name in _modules_of(_OURS) for c in vars(sys.modules[name]).values() if type in type(c).__mro__
    )
    for member in (member for kind in set(classes) for member in vars(kind).values()):
        if type(member) is cached_property and hasattr(member, "lock"):
            member.lock = threading.RLock()


around_fork(before=_await_imports, after_in_child=_free_cached_properties)

"""Keep a forked process from waiting for ever on a lock that one of its parent's other threads held."""

import _imp
import concurrent.futures.thread  # noqa: F401 (its own hooks for a fork must not be added during one)
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import cached_property
from types import FrameType
from typing import Any

_OURS = ("algestim", "algestim_bridges")
_POLL_SECONDS, _POLLS = 0.005, 4000  # an import that takes longer is itself waiting for the fork

# Locks that guard a state of which a child must not inherit half. A fork waits until it has them.
held_across_fork: list[Any] = []
_forking = threading.local()


def in_forked_child(function: Callable[[], None]) -> Callable[[], None]:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=function)
    return function


def _is_importing_for_us(frame: FrameType | None) -> bool:
    in_import = False
    while frame is not None:
        name = str(frame.f_globals.get("__name__"))
        in_import = in_import or name.startswith("importlib._bootstrap") or frame.f_code.co_name == "<module>"
        if in_import and name.partition(".")[0] in _OURS and name != "algestim.__main__":
            return True
        frame = frame.f_back
    return False


def _take_locks() -> None:
    """Wait for a moment when no other thread is importing for us, and let none begin."""
    for polls_left in reversed(range(_POLLS)):
        _forking.releases = []
        for lock in list(held_across_fork):
            lock.acquire()
            _forking.releases.append(lock.release)
        _imp.acquire_lock()
        _forking.releases.append(_imp.release_lock)
        others = [frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident()]
        if not polls_left or not any(map(_is_importing_for_us, others)):
            return
        _release_locks()
        time.sleep(_POLL_SECONDS)


def _release_locks() -> None:
    while getattr(_forking, "releases", None):
        _forking.releases.pop()()


def _free_cached_properties() -> None:
    """Before Python 3.12, each holds a lock while it computes."""
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in _OURS]
    classes = {kind for module in modules for kind in vars(module).values() if issubclass(type(kind), type)}
    for member in (member for kind in classes for member in vars(kind).values()):
        if type(member) is cached_property and hasattr(member, "lock"):
            member.lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_locks, after_in_parent=_release_locks, after_in_child=_release_locks)
in_forked_child(_free_cached_properties)

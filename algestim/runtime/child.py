"""Make a call that cannot be interrupted in a child process, which can be ended.

Flint holds the GIL and looks at no signal, so neither a time limit nor Ctrl-C reaches into it. A child that
has answered is kept for the next call, since starting one takes a tenth of a second or two.
"""

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from flint import ctx, fmpq, fmpz

from algestim.runtime.deadline import check, in_thread
from algestim.runtime.forking import in_forked_child
from algestim.runtime.precision import working_bits
from algestim_bridges.errors import BackendError

Result = TypeVar("Result")

HEAVY_WORDS = 4000  # flint factors or eliminates anything smaller in well under a second, as a rule
_GRACE_SECONDS = 10  # past the time limit, after which a child whose parent was killed ends itself

# Unlike multiprocessing, this does not run the user's script a second time.
_PROGRAM = "from algestim.runtime.child import serve; serve()"

_idle: list["subprocess.Popen[bytes]"] = []
_is_child = False


def stoppable(function: Callable[..., Result], *arguments: Any, heavy: bool | None = None) -> Result:
    """`function(*arguments)`, in a child process if it is `heavy`; then all three must be fit to pickle.

    By default, a call is heavy if the flint objects among its arguments hold more than `HEAVY_WORDS`.
    """
    left = check()
    if _is_child or not (words(arguments) > HEAVY_WORDS if heavy is None else heavy):
        return function(*arguments)
    request = pickle.dumps((function, arguments, ctx.prec, left))
    child = _take_child()
    try:
        answer = in_thread(_exchange, child, request)
    except BaseException:
        _end(child)
        raise
    _idle.append(child)
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return cast(Result, result)


def words(value: Any) -> int:
    """About how many machine words the exact numbers, polynomials and matrices in `value` hold."""
    if isinstance(value, fmpz | fmpq):
        return 1 + int(value.height_bits()) // 64
    if hasattr(value, "height_bits"):
        return len(value) * (1 + int(value.height_bits()) // 64)
    if hasattr(value, "numer"):
        return words(value.numer())
    if hasattr(value, "monoms") and len(value) > 2:  # its coefficients are slow to list
        return len(value) * max(words(value.coefficient(k)) for k in (0, len(value) // 2, len(value) - 1))
    if hasattr(value, "coeffs") or hasattr(value, "entries"):
        return words(value.coeffs() if hasattr(value, "coeffs") else value.entries())
    return sum(map(words, value)) if isinstance(value, list | tuple) else 1


def _take_child() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )


def _exchange(child: Any, request: bytes) -> bytes:
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        return cast(bytes, pickle.load(child.stdout))
    except (OSError, EOFError, ValueError, pickle.UnpicklingError):
        raise BackendError(f"A child process ended with status {child.wait()}; it may lack memory.") from None


def _end(child: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), child:
        child.kill()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _end(_idle.pop())


@in_forked_child
def _leave_idle_to_parent() -> None:
    for child in _idle:
        child.returncode = 0  # so that closing the pipes neither signals it nor waits for it
    _end_idle()


def serve() -> None:
    """The child's loop. It ends with an EOFError when the parent goes."""
    global _is_child
    _is_child = True
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        request = pickle.load(sys.stdin.buffer)
        try:
            function, arguments, bits, left = pickle.loads(request)
            if left is not None:
                faulthandler.dump_traceback_later(min(left, 1e6) + _GRACE_SECONDS, exit=True)
            with working_bits(bits):
                answer = pickle.dumps((function(*arguments), None))
        except Exception as error:
            answer = pickle.dumps((None, error))
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()

"""Run one command, and turn whatever ends it into a message and an exit status."""

import gc
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from algestim.cli.output.results import Status, notice
from algestim.cli.output.wording import error_message, in_command_terms
from algestim_bridges.errors import AlgestimError, InputError

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `algestim` with `arguments` (by default the process's own) and return its exit status."""
    if arguments is not None:
        return _run(arguments)
    # The libraries make many objects and little garbage. Searching them for cycles, during the imports and
    # again on leaving, would take a third of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = _run(None)
    gc.freeze()
    if status != Status.ANSWER and threading.active_count() > 1:
        # Python would wait for abandoned threads, and one that compiles a kernel cannot be stopped.
        # Results are flushed as they are written, and an engine's process and files go when we do.
        os._exit(status)
    return status


def _run(arguments: Sequence[str] | None) -> int:
    try:
        with _notices():
            from algestim.cli.app import app

            app(arguments, prog_name="algestim")
    except SystemExit as end:
        if end.code == Status.INTERRUPTED:
            notice("Interrupted.")
        return int(end.code or 0)
    except KeyboardInterrupt:
        notice("Interrupted.")
        return Status.INTERRUPTED
    except AlgestimError as error:
        notice(f"Error: {error_message(error)}")
        return Status.BAD_INPUT if isinstance(error, InputError) else Status.FAILURE
    except MemoryError:
        notice(
            "Error: this problem needs more memory than there is. Make it smaller, or use fewer --workers."
        )
        return Status.FAILURE
    except Exception as error:
        if os.environ.get("ALGESTIM_TRACEBACK"):
            raise
        notice(f"Error: algestim failed with {error!r}. Set ALGESTIM_TRACEBACK=1 to see where.")
        return Status.FAILURE
    return Status.ANSWER


class _CompilingNotice(logging.Handler):
    """Explains the wait, once, however many kernels are compiled."""

    def emit(self, record: logging.LogRecord) -> None:
        self.setLevel(logging.CRITICAL)
        notice("The first run compiles the kernels, which takes some seconds. Later runs reuse them.")


@contextmanager
def _notices() -> Iterator[None]:
    """Show the library's warnings as plain lines, and say when it compiles."""
    logger, handler = logging.getLogger("algestim.kernels"), _CompilingNotice()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notice(
                f"Warning: {in_command_terms(str(message))}"
            )
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        sys.stderr.flush()

"""Pictures that a command writes to a file."""

import io
from pathlib import Path
from typing import Any

from algestim.cli.options import option, writable
from algestim.runtime.extras import pyplot
from algestim.runtime.files import write_file
from algestim_bridges.errors import InputError


def picture_option(subject: str) -> Any:
    return option("FILE", f"{subject} to a .png, .svg or .pdf.", callback=_drawable)


def _drawable(path: Path | None) -> Path | None:
    """A wrong suffix, or no matplotlib, shows before the work."""
    if path is not None:
        if path.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"Cannot draw to {path}: end the name in .png, .svg or .pdf.")
        pyplot()
    return writable(path)


def save_figure(figure: Any, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
    pyplot().close(figure)
    write_file(path, picture.getvalue())

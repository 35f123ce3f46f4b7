"""The examples in the README and the manual run as printed, and the API reference has its own."""

import doctest
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import algestim as ae

ROOT = Path(__file__).parents[1]
# A block of text that follows a block of code at once is its output. There, `...` stands for any text.
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def examples(page):
    """A page's Python, with each line in its place for tracebacks, its algestim commands, and the outputs."""
    text = page.read_text(encoding="utf-8")
    script, commands, outputs = "", [], []
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n")) + block[2]
        else:
            lines = block[2].replace("\\\n", " ").splitlines()
            commands += [line for line in lines if line.startswith("algestim ")]
        if block[3]:
            outputs.append(block[3])
    return script, commands, outputs


CANDIDATES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "tests" / "further_examples.md"]
PAGES = [page for page in CANDIDATES if any(examples(page))]


def printed_by(command, folder):
    environment = os.environ | {
        "MPLBACKEND": "Agg",
        "PYTHON": sys.executable,
        "PYTHONUTF8": "1",
        "COLUMNS": "110",
    }
    ended = subprocess.run(
        command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
    )
    assert ended.returncode == 0, f"{command[-1]}\n{ended.stdout[-2000:]}\n{ended.stderr[-4000:]}"
    return ended.stdout


def occurs(shown, printed):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(f"...{shown.strip()}...", printed, flags)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script, commands, outputs = examples(page)
    (tmp_path / "page.py").write_text(script, encoding="utf-8")
    printed = "\n" + printed_by([sys.executable, "page.py"], tmp_path)
    for command in commands:
        shell = f'algestim() {{ "$PYTHON" -m algestim "$@"; }}\n{command}'
        printed += printed_by(["bash", "-o", "pipefail", "-c", shell], tmp_path)
    for shown in outputs:
        assert occurs(shown, printed), f"The page shows:\n{shown}\nIts examples print:\n{printed}"


def test_examples_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "Text\n```python\nx = 1\n```\n\n```text\n1\n```\n"
        "```sh\npip install .\nalgestim solve \\\n  a.txt\n```\n"
    )
    script, commands, outputs = examples(page)
    assert script == "\n\nx = 1\n"
    assert [command.split() for command in commands] == [["algestim", "solve", "a.txt"]]
    assert outputs == ["1\n"]


def test_an_outdated_output_is_noticed():
    assert occurs("mu  3.4\n...\nPROVED\n", "Title\nmu    3.4\nvar 1\nPROVED\n")
    assert not occurs("mu  3.4\n...\nPROVED\n", "Title\nmu    3.5\nvar 1\nPROVED\n")


@pytest.mark.parametrize("package", [ae, ae.models, ae.efficient, ae.moments, ae.constraints, ae.parametric])
def test_every_function_and_model_has_an_example(package):
    items = [getattr(package, name) for name in package.__all__]
    models = [item for item in items if inspect.isclass(item) and ae.models.Model in item.__mro__[1:]]
    called = [*filter(inspect.isfunction, items), *models]
    assert called
    assert [item.__name__ for item in called if ">>>" not in (item.__doc__ or "")] == []

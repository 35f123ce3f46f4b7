"""A MkDocs hook: the README and the changelog are pages of the site, and the reference lists every export."""

import importlib
import inspect
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FIELDS = ("", ".models", ".efficient", ".moments", ".constraints", ".parametric")
# Other models inherit these, or leave them to `Model`; only what users call is shown.
USERS_CALL = ["fit", "fit_many", "solve", "equations", "ml_degree", "loglik"]


def on_files(files, config):
    for source, page in ("README.md", "index.md"), ("CHANGELOG.md", "changelog.md"):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        text = text.replace("](CHANGELOG.md)", "](changelog.md)").replace(
            "[MIT licence](LICENSE)", "MIT licence"
        )
        files.append(File.generated(config, page, content=text))
    files.append(File.generated(config, "reference.md", content=reference()))
    return files


def reference():
    from algestim.models import Model

    lines, shown = ["# Docstrings", ""], set()
    for field in FIELDS:
        package = importlib.import_module(f"algestim{field}")
        lines += [f"## ae{field}", ""]
        for item in (getattr(package, name) for name in sorted(package.__all__, key=str.lower)):
            if (inspect.isclass(item) or inspect.isfunction(item)) and item not in shown:
                shown.add(item)
                lines.append(f"::: {item.__module__}.{item.__qualname__}")
                if inspect.isclass(item) and issubclass(item, Model):
                    lines += ["    options:", f"      members: {USERS_CALL if item is Model else []}"]
                elif inspect.isclass(item):
                    lines += ["    options:", "      inherited_members: true"]
                lines.append("")
    return "\n".join(lines)


class FenceExamples(griffe.Extension):
    """Docstrings hold their examples as doctests, which Markdown would take for quotations."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", obj.docstring.value)

"""A MkDocs hook that adds pages to the site: the README, the changelog, and the docstring of every export."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import griffe
from mkdocs.structure.files import File

from algestim.inference.likelihood_ratio import LikelihoodRatioTest
from algestim.inference.summary import Summary
from algestim.models import Fit, Model
from algestim.reports.result import Comparison
from algestim.roots.certificates.loading import Verification
from algestim.roots.components.result import Component, Components
from algestim.roots.family.batch import ManyRoots

ROOT = Path(__file__).parents[1]
FIELDS = ("", ".models", ".efficient", ".moments", ".constraints", ".parametric")
# Users get these from calls, so they are not exported. The subclasses of `Fit` are added to them.
RESULTS = {
    "": [Comparison, Component, Components, ManyRoots, Verification],
    ".models": [LikelihoodRatioTest, Summary],
}
# The other methods of `Model` are for those who write a model.
USERS_CALL = ["fit", "fit_many", "solve", "equations", "ml_degree", "loglik"]
# Documented members that only the library itself uses.
INTERNAL = ["abridged", "listing", "mode_list", "starts_reaching", "survey", "curves_in_place_of_roots"]


def on_files(files, config):
    for source, page in ("README.md", "index.md"), ("CHANGELOG.md", "changelog.md"):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        text = text.replace("](CHANGELOG.md)", "](changelog.md)")
        text = text.replace("[MIT licence](LICENSE)", "MIT licence")
        files.append(File.generated(config, page, content=text))
    for field in FIELDS:
        files.append(File.generated(config, f"api/ae{field}.md", content=reference(field)))
    return files


def on_page_markdown(markdown, **_):
    """The pages are written for a code host, where a bar inside a table's code needs a backslash."""
    return markdown.replace("\\|", "|")


def on_page_content(html, **_):
    """Here a parameter is what a model estimates."""
    return html.replace(">Parameters:<", ">Arguments:<")


def exports(field):
    package = importlib.import_module(f"algestim{field}")
    items = [getattr(package, name) for name in package.__all__]
    return [item for item in items if inspect.isclass(item) or inspect.isfunction(item)]


def subclasses(base):
    return [each for child in base.__subclasses__() for each in (child, *subclasses(child))]


def reference(field):
    """One package's page: what users call, and then what they get back."""
    items = exports(field) + RESULTS.get(field, [])
    if field == ".models":
        items += subclasses(Fit)
    if not field:  # what `ae.models` exports too stands on its page
        items = [item for item in items if item not in exports(".models")]
    items.sort(key=lambda item: item.__name__.lower())
    calls = [entry(item) for item in items if is_called(item)]
    results = [entry(item) for item in items if not is_called(item)]
    return "\n\n".join([f"# ae{field}", "## What you call", *calls, "## What you get", *results])


def is_called(item):
    """Whether users call it: a function, a model, or a class whose docstring describes its arguments."""
    if inspect.isfunction(item) or issubclass(item, Model):
        return True
    if "Args:" in (item.__doc__ or ""):
        return True
    return "__init__" in vars(item) and not dataclasses.is_dataclass(item) and item is not Verification


def entry(item):
    options = {"merge_init_into_class": is_called(item), "filters": ["!^_", f"!^({'|'.join(INTERNAL)})$"]}
    if inspect.isclass(item) and issubclass(item, Model):
        options["members"] = options["inherited_members"] = USERS_CALL if item is Model else []
    elif inspect.isclass(item):  # what comes from a class that has its own entry is not repeated
        shown = {each for field in FIELDS for each in exports(field)}
        options["inherited_members"] = shown.isdisjoint(item.__mro__[1:])
    lines = [f"      {name}: {value}" for name, value in options.items()]
    return "\n".join([f"::: {item.__module__}.{item.__qualname__}", "    options:", *lines])


class FenceExamples(griffe.Extension):
    """Docstrings hold their examples as doctests, which Markdown would take for quotations."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", obj.docstring.value)

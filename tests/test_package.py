import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import algestim as ae
from algestim.cli.commands.fit.catalogue import ESTIMATORS, LIKELIHOODS


def test_every_public_name_exists():
    assert all(getattr(ae, name) is not None for name in ae.__all__)


def test_importing_loads_nothing_heavy():
    code = "import sys, algestim; print({'numpy', 'numba', 'pandas', 'sympy', 'flint'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def imports_of(module, path, modules):
    """The modules that it imports anywhere, also inside functions and for annotations."""
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from (name if (name := f"{source}.{a.name}") in modules else source for a in node.names)


def test_no_modules_import_each_other_in_a_circle():
    root = Path(__file__).parents[1]
    modules = {
        ".".join(path.relative_to(top.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for top in (root / "algestim", root / "bridges" / "algestim_bridges")
        for path in top.rglob("*.py")
    }
    graph = {module: set(imports_of(module, path, modules)) - {module} for module, path in modules.items()}
    order = list(TopologicalSorter(graph).static_order())  # a circle raises an error that names it
    assert order.index("algestim.algebra.expression") < order.index("algestim.roots.solve")


def test_the_images_warm_up_reaches_every_kernel():
    subprocess.run([sys.executable, Path(__file__).parents[1] / "docker" / "warm_up.py"], check=True)


def test_the_wheel_and_the_image_are_tried_on_every_model():
    script = (Path(__file__).parents[1] / "examples" / "every_model.sh").read_text()
    commands = {command.__name__.replace("_", "-") for command in (*LIKELIHOODS, *ESTIMATORS)}
    assert set(re.findall(r"^algestim fit (\S+)", script, re.MULTILINE)) == commands

import re
import subprocess
import sys
from pathlib import Path

import algestim as ae
from algestim.cli.commands.fit.catalogue import ESTIMATORS, LIKELIHOODS


def test_every_public_name_exists():
    assert all(getattr(ae, name) is not None for name in ae.__all__)


def test_importing_loads_nothing_heavy():
    code = "import sys, algestim; print({'numpy', 'numba', 'pandas', 'sympy', 'flint'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_images_warm_up_reaches_every_kernel():
    subprocess.run([sys.executable, Path(__file__).parents[1] / "docker" / "warm_up.py"], check=True)


def test_the_wheel_and_the_image_are_tried_on_every_model():
    script = (Path(__file__).parents[1] / "examples" / "every_model.sh").read_text()
    commands = {command.__name__.replace("_", "-") for command in (*LIKELIHOODS, *ESTIMATORS)}
    assert set(re.findall(r"^algestim fit (\S+)", script, re.MULTILINE)) == commands

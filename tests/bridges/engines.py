"""Engines and small systems for tests."""

import os
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from algestim.algebra.polynomial import expand
from algestim.algebra.system import System
from algestim.roots.external.engines import NAMES, try_engine
from algestim_bridges.engine import Endpoints
from algestim_bridges.phcpack import PHCpack

EXTERNAL = NAMES[1:]
CIRCLE = ["x^2 + y^2 - 5", "x*y - 2"]
CIRCLE_ROOTS = [[1, 2], [2, 1], [-1, -2], [-2, -1]]

_trial = cache(try_engine)


def need(name):
    """Skip where an engine is absent; fail instead if it is required. HOM4PS2 is required once it is set."""
    trial = _trial(name)
    if not trial.available:
        switch = "ALGESTIM_HOM4PS2" if name == "hom4ps2" else "ALGESTIM_REQUIRE_ENGINES"
        required = os.environ.get(switch, "") not in ("", "0")
        (pytest.fail if required else pytest.skip)(f"{trial.problem} {trial.install}")
    return name


def polynomials(equations, variables=None):
    system = System.read(equations, variables)
    return [expand(each, system.variables) for each in system]


def assert_same_points(found, expected, tolerance=1e-9, floor=1e-12):
    """The same rows in any order, each coordinate within a relative tolerance."""
    found, left = np.asarray(found), [np.asarray(row, complex) for row in expected]
    assert len(found) == len(left), found
    for row in found:
        near = [k for k, other in enumerate(left) if np.allclose(row, other, rtol=tolerance, atol=floor)]
        assert near, f"{row} is none of {left}"
        left.pop(near[0])


def script(folder, text, name="engine"):
    """A shell script that stands in for a broken program."""
    path = Path(folder, name)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def has_ended(pid, patience=5.0):
    """A zombie has ended too: reaping an orphan is the system's job."""
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


@dataclass(frozen=True, kw_only=True)
class Careless(PHCpack):
    """The real PHCpack, except that it always loses the roots with the largest first coordinate."""

    invents: bool = False  # a false point in its place
    admits: bool = True
    counts: bool = True  # the path at all
    good_from_seed: int = 100

    name = "careless"

    def run(self, system, job):
        ends = super().run(system, job)
        if job.seed >= self.good_from_seed:
            return ends
        sizes = (ends.points[:, 0] / (ends.points[:, 2] if len(system) == 3 else 1)).real
        dropped = sizes > sizes.max() - 1e-6
        points, missing = ends.points[~dropped], int(dropped.sum()) * self.counts
        if self.invents and len(system) == 2:
            return Endpoints(np.vstack([points, ends.points[dropped] / [4, 2]]), version=ends.version)
        return Endpoints(points, missing * (not self.admits), missing * self.admits, ends.version)

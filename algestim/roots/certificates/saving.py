"""Find boxes for which a checker's proofs succeed, and write them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from flint import acb, arb

from algestim.roots.certificates.bounds import first_bound_met
from algestim.roots.certificates.boxes import Box, overlaps
from algestim.roots.certificates.file import Certificate, Entry, as_written, to_text
from algestim.roots.certificates.prover import Fault, Proof, Prover
from algestim.roots.evidence import Completeness, Curves, Listed
from algestim.roots.listing import RootList
from algestim.roots.options import Settings, SolverOptions
from algestim.runtime.deadline import checked
from algestim.runtime.files import write_file
from algestim.runtime.precision import DIGITS_PER_BIT, working_bits
from algestim.runtime.schedule import LONG_BUDGET, SHORT_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import UndecidedWarning

_DOUBLE_DIGITS = 16
_DIGITS = (_DOUBLE_DIGITS, 40, 160, 640, 2560)
_WIDENINGS = 4


def save(roots: RootList, path: str | os.PathLike[str], **options: Unpack[SolverOptions]) -> None:
    """See `Roots.save`."""
    settings = Settings.read(options)
    with settings.work() as work:
        certificate = certificate_of(roots, settings, work)
    write_file(path, to_text(certificate))
    pairs = zip(roots.certified.tolist(), certificate.entries, strict=True)
    if lost := sum(was_certified and not entry.certified for was_certified, entry in pairs):
        warnings.warn(
            f"For {lost:,} of the certified roots, no proof fits in a file. They are saved as uncertified.",
            UndecidedWarning,
            stacklevel=3,
        )


def certificate_of(roots: RootList, settings: Settings, work: Work) -> Certificate:
    prover = Prover(as_written(roots.system), settings)
    entries = _certified_entries(roots, prover)
    bound = None
    (listed,) = (finding for finding in roots.evidence if isinstance(finding, Listed))
    omitted = max(0, listed.certified + listed.uncertified - len(roots))
    if len(entries) == len(roots) and not omitted:
        # A bound that the solve did not meet is seldom met now, and gets only a short try.
        budget = LONG_BUDGET if roots.completeness is Completeness.PROVED else SHORT_BUDGET / 5
        bound = first_bound_met(prover, len(roots), settings.effort * budget, settings, work)
    entries |= _uncertified_entries(roots, [row for row in range(len(roots)) if row not in entries], prover)
    return Certificate(
        system=prover.system,
        labels=roots.variables,
        entries=tuple(entries[row] for row in range(len(roots))),
        omitted=omitted,
        bound=bound,
        completeness=roots.completeness.name,
        curves=next((finding.exist for finding in roots.evidence if isinstance(finding, Curves)), None),
        evidence=tuple(map(str, roots.evidence)),
        backend=roots.backend,
        seed=int(roots.seed),
    )


def _certified_entries(roots: RootList, prover: Prover) -> dict[int, Entry]:
    """Each root gets more digits until it is proved, and its box meets no other."""
    entries, boxes = dict[int, Entry](), dict[int, Box]()
    # A simple root that lacks only the proof for surplus equations may get one here.
    is_simple = np.isfinite(roots.radii).all(axis=1) & (roots.system.marked is None)
    waiting = set(np.flatnonzero(roots.certified | is_simple).tolist())
    for digits in _DIGITS:
        tried = {row: _entry(roots, row, digits, certified=True) for row in checked(sorted(waiting))}
        for _ in range(_WIDENINGS):
            again = {}
            for row, proof in prover.prove(tried):
                if proof.fault is None and _has_margin(proof):
                    entries[row], boxes[row] = tried[row], proof.box
                    waiting.remove(row)
                elif proof.fault is Fault.SURPLUS:  # more digits in the file would not help
                    waiting.remove(row)
                elif proof.fault is Fault.NOT_REAL:
                    again[row] = replace(tried[row], real=None)
                elif proof.fault in (None, Fault.NOT_ALONE) and (radii := _wider(proof)):
                    again[row] = replace(tried[row], radii=radii)
            tried = again
        for row in {row for pair in overlaps(boxes) for row in pair}:
            del entries[row], boxes[row]
            waiting.add(row)
        if not waiting:
            break
    return entries


def _has_margin(proof: Proof) -> bool:
    """With room to spare, the proof also succeeds where rounding differs."""
    with working_bits():
        return proof.box.has_room_for([1.5 * d for d in proof.image])


def _wider(proof: Proof) -> tuple[str, ...]:
    if not all(d.is_finite() for d in proof.image):
        return ()
    with working_bits():
        pairs = zip(proof.image, proof.box.radii, strict=False)
        return tuple(_above(r.max(4 * d.abs_upper())) for d, r in pairs)


def _uncertified_entries(roots: RootList, rows: Sequence[int], prover: Prover) -> dict[int, Entry]:
    """Their radii are estimates, which grow until the equations can vanish in the box."""
    entries = tried = {row: _entry(roots, row, _DOUBLE_DIGITS, certified=False) for row in checked(rows)}
    for _ in range(_DOUBLE_DIGITS):
        failed = [(row, proof.box) for row, proof in prover.prove(tried) if proof.fault]
        with working_bits():
            tried = {
                row: replace(tried[row], radii=tuple(_above(100 * r) for r in box.radii))
                for row, box in failed
            }
        entries = entries | tried
    return entries


def _entry(roots: RootList, row: int, digits: int, *, certified: bool) -> Entry:
    point, radii = roots.points[row], roots.radii[row]
    if digits == _DOUBLE_DIGITS and np.isfinite([point, radii]).all() and certified:
        balls = [acb(arb(x.real, r), arb(x.imag, r)) for x, r in zip(point.tolist(), radii, strict=True)]
        centre = tuple((repr(x.real + 0.0), repr(x.imag + 0.0)) for x in point.tolist())
    else:
        balls = list(roots.enclosure(row, digits + 4))
        with working_bits(int(digits / DIGITS_PER_BIT) + 64):
            centre = tuple((_decimal(x.real, digits + 2), _decimal(x.imag, digits + 2)) for x in balls)
    with working_bits():
        # A zero coordinate needs a radius too. It is small, so that the box tells tiny roots apart.
        sizes = [arb(10) ** -digits if x.contains(0) else x.abs_upper() for x in balls]
        spreads = (4 * arb(10) ** -digits * size + 2 * x.rad() for x, size in zip(balls, sizes, strict=True))
        spelled = tuple(map(_above, spreads))
    real = None if roots._unsure[row] else bool(roots.is_real[row])
    return Entry(centre, spelled, int(roots.multiplicities[row]), real, certified)


def _decimal(ball: arb, digits: int) -> str:
    return "0" if ball.contains(0) else str(ball.mid().str(digits, radius=False))


def _above(radius: arb) -> str:
    """Two digits."""
    return str((1.06 * radius).upper().str(2, radius=False))

"""Check a file of roots again, and make `Roots` of what holds."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from algestim.algebra.polynomial import Polynomial
from algestim.certification.enclosures import Point
from algestim.roots.certificates.bounds import SOURCES, bound_by
from algestim.roots.certificates.boxes import overlaps
from algestim.roots.certificates.file import Certificate, read, renamed
from algestim.roots.certificates.prover import Proof, Prover
from algestim.roots.evidence import Confirmation, Curves, Finding, Listed, Remark, RootBound
from algestim.roots.options import Settings, SolverOptions
from algestim.roots.result import Roots, assemble
from algestim.runtime.precision import working_bits
from algestim.runtime.schedule import LAST_BUDGET
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_REPEATED = "The file says, and this was not checked: "


@dataclass(frozen=True)
class Verification:
    """Sentences on a file: what was `proved` again, what is only `repeated`, and the claims that fail.

    Nothing counts as proved if there are `failures`.
    """

    certificate: Certificate
    failures: tuple[str, ...]
    _prover: Prover
    _proofs: Sequence[Proof]

    @property
    def holds(self) -> bool:
        """Whether no claim of the file fails."""

        return not self.failures

    @property
    def is_complete(self) -> bool:
        """Whether it was proved again that no isolated root is missing."""
        return self.holds and self.certificate.bound is not None

    @property
    def proved(self) -> tuple[str, ...]:
        if not self.holds:
            return ()
        certified = [entry.real for entry in self.certificate.entries if entry.certified]
        sentences = [
            f"Existence: each of {len(certified):,} boxes holds just one root, of the stated multiplicity.",
            "Distinctness: no two of these boxes meet.",
            f"Realness: {certified.count(True):,} of these roots are real, and "
            f"{certified.count(False):,} are not.",
        ] * bool(certified)
        if bound := self._bound:
            sentences.append(f"Completeness: {bound} So none is missing.")
        return tuple(sentences)

    @property
    def repeated(self) -> tuple[str, ...]:
        file = self.certificate
        sentences = []
        if count := sum(not entry.certified for entry in file.entries):
            sentences.append(
                f"Roots without a certificate: {count:,}. The equations can vanish in their boxes, but their "
                "existence, multiplicity and realness are not proved."
            )
        if count := sum(entry.certified and entry.real is None for entry in file.entries):
            sentences.append(f"Certified roots that only look real: {count:,}.")
        if file.omitted:
            sentences.append(f"Roots that were found, and left out by a filter: {file.omitted:,}.")
        if file.bound is None:
            sentences.append(f"The completeness of the solve was {file.completeness}.")
        if file.curves is not None:
            sentences.append(f"{'Curves' if file.curves else 'No curves'} or surfaces solve the system.")
        return tuple(sentences)

    @property
    def recorded(self) -> tuple[str, ...]:
        """The evidence of the solve, which is text and not checked."""
        return self.certificate.evidence

    @property
    def _bound(self) -> RootBound | None:
        bound = self.certificate.bound
        return None if bound is None else RootBound.proved(bound[1], SOURCES[bound[0]])

    def to_dict(self) -> dict[str, Any]:
        system = self.certificate.system
        return {
            "holds": self.holds,
            "complete": self.is_complete,
            "variables": list(system.variables),
            "equations": list(map(str, system)),
            "nonzero": list(map(str, system.nonzero)),
            "counts": self.certificate.counts,
            "proved": list(self.proved),
            "repeated": list(self.repeated),
            "recorded": list(self.recorded),
            "failures": list(self.failures),
        }

    def roots(self) -> Roots:
        """The roots of a file whose claims all hold."""
        if self.failures:
            more = f" There are {len(self.failures):,} failures in all." * (len(self.failures) > 1)
            raise InputError(f"The file does not pass its check. {self.failures[0]}{more}")
        file, n = self.certificate, len(self.certificate.labels)
        findings: list[Finding] = [Remark("The certificates were read from a file, and proved again.")]
        if bound := self._bound:
            findings.append(bound)
        elif file.completeness != "INCOMPLETE":
            findings.append(Confirmation("That no root is missing rests on the file's word."))
        if file.curves:
            findings.append(Curves(True, "the file says so, and this was not checked"))
        said = dict.fromkeys(each.removeprefix(_REPEATED) for each in (*self.repeated, *self.recorded))
        findings += [Remark(_REPEATED + sentence) for sentence in said]
        entries = file.entries
        certified = np.array([entry.certified for entry in entries], bool)
        parts = np.array([[list(map(float, x)) for x in entry.point] for entry in entries], float)
        points = parts.reshape(-1, 2 * n).view(complex)
        radii = np.array([list(map(float, entry.radii)) for entry in entries], float).reshape(-1, n)
        # A disc about the rounded centre must hold the box's corners.
        radii = np.where(certified[:, None], 1.5 * radii + np.abs(points) * 2.0**-52 + 1e-323, np.inf)
        roots = assemble(
            *(renamed(file.system, file.labels), findings, file.seed),
            *(_ProvedSource(self._prover, self._proofs), points, radii),
            real=np.array([entry.real is not False for entry in entries], bool),
            multiplicities=np.array([entry.multiplicity for entry in entries], np.int64),
            certified=certified,
            unsure=np.array([entry.real is None for entry in entries], bool),
        )
        listed = Listed(int(certified.sum()), int((~certified).sum()) + file.omitted)
        return replace(roots, evidence=(listed, *findings), backend=file.backend)


@dataclass(frozen=True)
class _ProvedSource:
    prover: Prover
    proofs: Sequence[Proof]

    def enclose(self, root: int, bits: int) -> Point:
        with working_bits(bits + 64):
            return self.prover.narrow(self.proofs[root], bits + 8)

    def is_exact(self, root: int) -> bool:
        return False

    @property
    def polynomials(self) -> Sequence[Polynomial]:
        return list(filter(None, self.prover.polynomials))


def verify(path: str | os.PathLike[str], **options: Unpack[SolverOptions]) -> Verification:
    """Check a file from `Roots.save` again, from the file alone.

    For a root without a certificate, the check shows only that the equations can vanish in its box. A claim
    of curves fails if there is one unknown, or if the roots meet Bézout's number.

    Args:
        path: the file. One that is not in the format raises `InputError`.
        **options: of the solver options, `timeout` and `effort` matter.

    Returns:
        A `Verification`, with `holds`, `is_complete`, and the sentences `proved`, `repeated` and `failures`.

    >>> import tempfile
    >>> from algestim import solve
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     solve("x^3 = 2").save(f"{folder}/roots.json")
    ...     verify(f"{folder}/roots.json").is_complete
    True
    """
    settings = Settings.read(options)
    with settings.work() as work:
        return check(*read(path), settings, work)


def load(path: str | os.PathLike[str], **options: Unpack[SolverOptions]) -> Roots:
    """Read a file from `Roots.save`, and prove every certificate in it again. Nothing in it is run as code.

    Args:
        path: the file.
        **options: of the solver options, `timeout` and `effort` matter.

    Returns:
        `Roots`, which are `PROVED` only if a bound was computed again. A root without a certificate has the
        digits of the file and no more.

    Raises:
        InputError: if a claim fails, or the file is not in the format.

    >>> import tempfile
    >>> from algestim import solve
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     solve("x^3 = 2").save(f"{folder}/roots.json")
    ...     load(f"{folder}/roots.json")
    <Roots in x: 3 isolated (1 real, 3 certified); PROVED>
    """
    return verify(path, **options).roots()


def check(certificate: Certificate, counts: dict[str, int], settings: Settings, work: Work) -> Verification:
    """`counts` are those that the file states."""
    prover, entries, actual = Prover(certificate.system, settings), certificate.entries, certificate.counts
    failures = [
        f'The count "{key}" is given as {counts[key]:,}, but the list has {count:,}.'
        for key, count in actual.items()
        if counts[key] != count
    ]
    proofs = [proof for _, proof in sorted(prover.prove(dict(enumerate(entries))), key=lambda pair: pair[0])]
    failures += [f"Root {row + 1}: {proof.fault.value}." for row, proof in enumerate(proofs) if proof.fault]
    boxes = {row: proof.box for row, proof in enumerate(proofs) if entries[row].certified and not proof.fault}
    for pair in overlaps(boxes):
        failures.append(f"Roots {min(pair) + 1} and {max(pair) + 1}: their boxes meet, so they may be one.")
    if certificate.bound is not None and not failures:
        method, count = certificate.bound
        bound = bound_by(method, prover, settings.effort * LAST_BUDGET, settings, work)
        if bound is None:
            failures.append(f"The bound by {SOURCES[method]} does not apply, or needs a higher `effort`.")
        elif bound != count:
            failures.append(f"The bound by {SOURCES[method]} is {bound:,}, not {count:,}.")
        elif not count == actual["certified"] == actual["listed"] + actual["omitted"]:
            failures.append(
                f"The bound is {count:,}, but the file does not list just so many certified roots."
            )
        elif count and certificate.curves and method in ("one-unknown", "bezout"):
            failures.append(f"The roots use up the bound by {SOURCES[method]}, so there is no curve.")
    return Verification(certificate, tuple(failures), prover, proofs)

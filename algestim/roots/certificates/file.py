"""What a file of roots claims, and its JSON. docs/certificates.md defines the format. Nothing here proves."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from algestim.algebra.expression import symbols
from algestim.algebra.system import MAX_UNKNOWNS, System
from algestim.algebra.text.functions import CONSTANTS
from algestim.algebra.text.parser import PI_SPELLINGS
from algestim.algebra.text.reading import read_names
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

FORMAT, VERSION = "algestim-roots", 1
MAX_BYTES = 2**28
COMPLETENESS = ("PROVED", "NUMERICAL", "INCOMPLETE")
METHODS = ("one-unknown", "bezout", "mixed-volume", "groebner")

_DECIMAL = re.compile(r"-?[0-9]{1,5000}(\.[0-9]{1,5000})?(e[-+]?[0-9]{1,6})?")
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_KINDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}
_NULL = type(None)


@dataclass(frozen=True)
class Entry:
    """One root, in a box: each part of a coordinate lies within that coordinate's radius of `point`."""

    point: tuple[tuple[str, str], ...]  # real and imaginary parts, as exact decimals
    radii: tuple[str, ...]
    multiplicity: int
    real: bool | None  # None: it looks real
    certified: bool


@dataclass(frozen=True)
class Certificate:
    """`system` has plain names, for which `labels` are the user's. `bound` is a method and its count."""

    system: System
    labels: tuple[str, ...]
    entries: tuple[Entry, ...]
    omitted: int  # roots that filters left out
    bound: tuple[str, int] | None
    completeness: str
    curves: bool | None
    evidence: tuple[str, ...]
    backend: str
    seed: int

    @property
    def counts(self) -> dict[str, int]:
        return {
            "listed": len(self.entries),
            "certified": sum(entry.certified for entry in self.entries),
            "real": sum(entry.real is True for entry in self.entries),
            "with_multiplicity": sum(entry.multiplicity for entry in self.entries),
            "omitted": self.omitted,
        }


def renamed(system: System, names: Sequence[str]) -> System:
    if tuple(names) == system.variables:
        return system
    values = dict(zip(system.variables, symbols(names), strict=True))
    return replace(system.with_values(values), variables=tuple(names))


def as_written(system: System) -> System:
    """The system as a reader of the file will get it. Names that text could misread become x1, x2, ..."""
    reserved = {*CONSTANTS, *PI_SPELLINGS}
    if not all(_PLAIN_NAME.fullmatch(name) and name not in reserved for name in system.variables):
        system = renamed(system, [f"x{j + 1}" for j in range(len(system.variables))])
    return _system(list(map(str, system)), list(map(str, system.nonzero)), system.variables)


def _system(equations: list[str], nonzero: list[str], variables: Sequence[str]) -> System:
    read, m = System.read([*equations, *nonzero], variables), len(equations)
    guards = tuple(dict.fromkeys([*read.equations[m:], *read.nonzero]))
    return System(read.equations[:m], read.variables, nonzero=guards)


def to_text(certificate: Certificate) -> str:
    """JSON with one equation, sentence or root on a line."""
    system, bound = certificate.system, certificate.bound
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "variables": system.variables,
        "labels": certificate.labels,
        "equations": list(map(str, system)),
        "nonzero": list(map(str, system.nonzero)),
        "counts": certificate.counts,
        "bound": bound and {"method": bound[0], "count": bound[1]},
        "completeness": certificate.completeness,
        "curves": certificate.curves,
        "evidence": list(certificate.evidence),
        "backend": certificate.backend,
        "seed": certificate.seed,
        "roots": [
            {key: getattr(entry, key) for key in ("point", "radii", "multiplicity", "real", "certified")}
            for entry in certificate.entries
        ],
    }

    def spelled(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    text = "{\n" + ",\n".join(f' "{key}": {spelled(value)}' for key, value in fields.items()) + "\n}\n"
    _check_size(len(text))
    return text


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"A file of roots may have at most {MAX_BYTES >> 20} MB. Save the roots in parts.")


def read(path: str | os.PathLike[str]) -> tuple[Certificate, dict[str, int]]:
    """The file's claims, and the counts that it states."""
    try:
        with open(os.fspath(path), "rb") as file:
            _check_size(os.fstat(file.fileno()).st_size)
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    _check_size(len(content))
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InputError(f"{path} is not a whole file of roots. `roots.save` and `solve --save` write one.")
    if (version := _field(fields, "version", int)) != VERSION:
        raise InputError(f"The file has version {version}, and this algestim reads {VERSION}. Upgrade it.")
    counts = _field(fields, "counts", dict)
    certificate = _certificate(fields, _whole(counts, "omitted", 0))
    return certificate, {key: _whole(counts, key, 0) for key in certificate.counts}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a repeated key, a person could read one value while the other is checked."""
    if len(fields := dict(pairs)) < len(pairs):
        raise InputError("An object in the file repeats a key. Keep one of its values.")
    return fields


def _field(fields: dict[str, Any], key: str, *kinds: type) -> Any:
    if key not in fields or type(fields[key]) not in kinds:
        raise InputError(f'The file needs "{key}", which must be {_KINDS[kinds[0]]}.')
    return fields[key]


def _whole(fields: dict[str, Any], key: str, least: int) -> int:
    if not least <= (number := int(_field(fields, key, int))) < 2**63:
        raise InputError(f'"{key}" must be at least {least}, and below 2**63.')
    return number


def _choice(fields: dict[str, Any], key: str, choices: Sequence[str]) -> str:
    if (choice := str(_field(fields, key, str))) not in choices:
        raise InputError(f'"{key}" must be one of {", ".join(choices)}.')
    return choice


def _texts(fields: dict[str, Any], key: str) -> list[str]:
    if not all(isinstance(text, str) for text in _field(fields, key, list)):
        raise InputError(f'"{key}" must be a list of texts.')
    return list(fields[key])


def _one_line(text: str) -> str:
    """Without line breaks or terminal controls, by which a file could pass its text off as a verdict."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _certificate(fields: dict[str, Any], omitted: int) -> Certificate:
    variables, labels = _texts(fields, "variables"), _texts(fields, "labels")
    if not 0 < len(variables) == len(labels) <= MAX_UNKNOWNS:
        raise InputError(f'The file must have 1 to {MAX_UNKNOWNS} "variables", and as many "labels".')
    if not all(map(_PLAIN_NAME.fullmatch, variables)):
        raise InputError('Each of the "variables" must be a letter, then letters, digits and underscores.')
    if not (equations := _texts(fields, "equations")):
        raise InputError('The file needs at least one of the "equations".')
    bound = _field(fields, "bound", dict, _NULL)
    return Certificate(
        labels=read_names(labels, "labels"),
        omitted=omitted,
        bound=None if bound is None else (_choice(bound, "method", METHODS), _whole(bound, "count", 0)),
        completeness=_choice(fields, "completeness", COMPLETENESS),
        curves=_field(fields, "curves", bool, _NULL),
        evidence=tuple(map(_one_line, _texts(fields, "evidence"))),
        backend=_one_line(_field(fields, "backend", str)),
        seed=_field(fields, "seed", int),
        entries=tuple(_entry(root, len(variables)) for root in checked(_field(fields, "roots", list))),
        system=_system(equations, _texts(fields, "nonzero"), variables),
    )


def _entry(root: Any, n: int) -> Entry:
    if not isinstance(root, dict):
        raise InputError('Each of the "roots" must be an object.')
    point, radii = _field(root, "point", list), _field(root, "radii", list)
    if not (len(point) == len(radii) == n and all(isinstance(x, list) and len(x) == 2 for x in point)):
        raise InputError(f'Each root needs {n} "radii", and a "point" of {n} pairs.')
    for number in (*radii, *(part for x in point for part in x)):
        if not (isinstance(number, str) and _DECIMAL.fullmatch(number)):
            raise InputError(
                'Coordinates and radii must be decimals in quotes, such as "-1.5e-7", with at most 5,000 '
                f"digits on each side of the point; {ascii(number)[:40]} is not."
            )
    real, certified = _field(root, "real", bool, _NULL), _field(root, "certified", bool)
    return Entry(tuple(map(tuple, point)), tuple(radii), _whole(root, "multiplicity", 1), real, certified)

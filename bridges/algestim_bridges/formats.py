"""Read an input file of PHCpack, Bertini or HOM4PS2 as plain equations. Nothing in it is evaluated."""

import re

from algestim_bridges.bertini_input import read_bertini
from algestim_bridges.errors import InputError

# Numbers come first, so that the E of 1.0E+02 is not taken for a name.
_TOKEN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|(?P<name>[^\W\d][\w#.,\[\]{}]*)")
_PHCPACK_HEAD = re.compile(r"\s*(\d{1,9})(?:[ \t]+\d{1,9})?[ \t]*[\r\n]")
# PHCpack reads these without complaint, but not as they are meant. A 0 stands for a number, and x for a name.
_MISREAD = {
    r"(?:\^[-+]?[0x]|\^\([-+]?0\))\^": "a power of a power, such as x^2^3",
    r"0\^": "a power of a number, such as 2^3",
    r"[-*][-+]": "a sign after - or *, such as x*-2",
}


def read_input(text: str) -> tuple[list[str], list[str]] | None:
    """The equations and the unknowns of an engine's input file; None if the text is no such file."""
    if ";" not in re.sub(r"(?<!\S)#.*", "", text):
        return None
    if head := _PHCPACK_HEAD.match(text):
        return _phcpack(text[head.end() :], int(head[1]))
    if text.lstrip().startswith("{"):
        return _hom4ps2(text.lstrip()[1:])
    return read_bertini(text)


def _phcpack(body: str, count: int) -> tuple[list[str], list[str]]:
    """What follows the polynomials, often a title and solutions, is no part of the system."""
    *polynomials, _ = body.split(";", count)
    if len(polynomials) < count:
        raise InputError(
            f"The PHCpack file announces {count} polynomials but has {len(polynomials)}. End each with ';'."
        )
    for number, polynomial in enumerate(polynomials, 1):
        outline = "".join(
            _TOKEN.sub(lambda t: "x" if t["name"] else "0", polynomial).replace("**", "^").split()
        )
        for pattern, what in _MISREAD.items():
            if re.search(pattern, outline):
                raise InputError(
                    f"Polynomial {number} of the PHCpack file has {what}, which PHCpack misreads. "
                    "Add brackets."
                )
    return _with_unknowns(polynomials, "PHCpack")


def _hom4ps2(body: str) -> tuple[list[str], list[str]]:
    inside, brace, _ = body.partition("}")
    *polynomials, rest = inside.split(";")
    if not brace or rest.strip():
        raise InputError("The HOM4PS2 file is cut short. End each polynomial with ';' and the file with '}'.")
    return _with_unknowns(polynomials, "HOM4PS2")


def _with_unknowns(polynomials: list[str], engine: str) -> tuple[list[str], list[str]]:
    """Both engines take every name but i and I for an unknown, in the order of first appearance."""
    if not polynomials or not all(map(str.strip, polynomials)):
        raise InputError(f"The {engine} file has an empty polynomial, or none. Write one before each ';'.")
    unknowns: dict[str, None] = {}

    def translate(token: re.Match[str]) -> str:
        if token["name"] in ("i", "I"):
            return "(1j)"  # or 3i would become 31j
        if token["name"]:
            unknowns[token["name"]] = None
        return token[0]

    return [_TOKEN.sub(translate, " ".join(each.split())) for each in polynomials], list(unknowns)

"""Read the system in a Bertini input file as Bertini 1 does, or name what cannot be used."""

import random
import re

from algestim_bridges.errors import InputError

_NAME = r"[^\W\d][\w\[\]]*"
# Numbers come first, so that the E of 1.0E+02 is not taken for a name.
_TOKEN = re.compile(rf"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|{_NAME}|\*\*|\S")
_DECLARATION = re.compile(r"(\w+)\s+([\w\[\]\s,]+)")
_ASSIGNMENT = re.compile(rf"({_NAME})\s*=(.+)")
_KINDS = ("variable_group", "variable", "function", "constant", "subfunction", "random", "random_real")
_REFUSED = {
    "hom_variable_group": "projective groups are not read. Use variable_group, and add a linear equation",
    "pathvariable": "homotopies are not read. Give the system at the end of the path",
    "parameter": "homotopies are not read. Make each parameter a constant with its value",
}
_HEAD = re.compile(
    rf"\s*(?:(?:CONFIG|INPUT)\s+\w|(?:{'|'.join([*_KINDS, *_REFUSED])})\s+[A-Za-z])", re.IGNORECASE
)
_MOST_CHARACTERS = 20_000_000  # nested subfunctions can double the text with each line


def read_bertini(text: str) -> tuple[list[str], list[str]] | None:
    """The equations and the unknowns; None if the text is no input of Bertini."""
    text = re.sub(r"%[^\r\n]*", "", text)
    if not _HEAD.match(text):
        return None
    declared: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    declared["variable"] = declared["variable_group"]
    definitions = _Definitions()
    for statement in filter(None, (" ".join(each.split()) for each in _first_system(text).split(";"))):
        if assignment := _ASSIGNMENT.fullmatch(statement):
            definitions.define(assignment[1], assignment[2].strip())
        elif (declaration := _DECLARATION.fullmatch(statement)) and declaration[1] in declared:
            for name in declaration[2].replace(",", " ").split():
                declared[declaration[1]].append(name)
                if declaration[1].startswith("random"):
                    definitions.draw(name, is_real=declaration[1] == "random_real")
        else:
            known = (
                f"only {', '.join(_KINDS)} and assignments are read, and CONFIG, INPUT and END in capitals"
            )
            reason = _REFUSED.get(statement.partition(" ")[0], known)
            raise InputError(f"Cannot use the Bertini statement {statement[:60]!r}: {reason}.")
    if not declared["function"] or not declared["variable"]:
        raise InputError("The Bertini file must declare a variable_group and at least one function.")
    if clash := set(declared["variable"]).intersection(definitions.texts):
        raise InputError(f"The Bertini file uses the name {min(clash)} twice. Rename that unknown.")
    for name in declared["function"]:
        if name not in definitions.texts:
            raise InputError(f"The Bertini function {name} is declared but not defined. Add '{name} = ...;'.")
    return [definitions.use(name) for name in declared["function"]], declared["variable"]


def _first_system(text: str) -> str:
    """What follows the settings, up to the next END. The word INPUT may be missing."""
    blocks = re.split(r"\bEND\b", text, maxsplit=2)
    if re.match(r"\s*CONFIG\b", text):
        if len(blocks) < 2:
            raise InputError("The CONFIG block of the Bertini file has no END.")
        del blocks[0]
    return re.sub(r"^[\s;]*INPUT\b", "", blocks[0])


class _Definitions:
    """Bertini's constants, subfunctions and functions, each written out in the unknowns."""

    def __init__(self) -> None:
        self.texts = {"I": "1j", "Pi": "π"}
        self._room = _MOST_CHARACTERS
        self._random = random.Random(0)

    def draw(self, name: str, *, is_real: bool) -> None:
        """A number whose parts lie between -1 and 1; the same on every reading of the file."""
        real, imaginary = (f"{2 * self._random.random() - 1:.12f}" for _ in range(2))
        self.define(name, real if is_real else f"{real} + {imaginary}*I")

    def define(self, name: str, text: str) -> None:
        if name in self.texts:
            raise InputError(f"The Bertini file defines {name} twice, or it is built in. Rename one.")
        tokens = _powers_from_the_left(_TOKEN.findall(text), name)
        self.texts[name] = " ".join(f"({self.use(t)})" if t in self.texts else t for t in tokens)

    def use(self, name: str) -> str:
        self._room -= len(self.texts[name])
        if self._room < 0:
            raise InputError(
                f"Written out, the Bertini subfunctions pass {_MOST_CHARACTERS:,} characters. "
                "Make the innermost ones unknowns, each with its own equation."
            )
        return self.texts[name]


def _powers_from_the_left(tokens: list[str], name: str) -> list[str]:
    """With brackets that make x^2^3 mean (x^2)^3, as it does to Bertini."""
    opened, closed = [0] * len(tokens), [0] * len(tokens)
    # At each depth of brackets: where the present factor starts, and where its last ^ stands.
    factors: list[tuple[int, int | None]] = [(0, None)]
    for place, token in enumerate(tokens):
        start, power = factors[-1]
        if token == "(":
            factors.append((place + 1, None))
        elif token == ")":
            factors.pop()
        elif token in ("^", "**"):
            if power is not None and tokens[power + 1] in ("+", "-"):
                raise InputError(f"The Bertini definition of {name} has a power like x^-2^3. Add brackets.")
            if power is not None:
                opened[start], closed[place] = opened[start] + 1, 1
            factors[-1] = (start, place)
        elif token in ("+", "-", "*", "/") and power != place - 1:
            factors[-1] = (place + 1, None)
        if not factors:
            break
    if len(factors) != 1:
        raise InputError(f"The brackets in the Bertini definition of {name} do not match.")
    return [
        t
        for token, left, right in zip(tokens, opened, closed, strict=True)
        for t in (*"(" * left, *")" * right, token)
    ]

"""Read a model in lavaan's syntax. The text is only scanned, never evaluated."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from algestim_bridges.errors import InputError

LOADS, REGRESSES, COVARIES, DEFINES = "=~", "~", "~~", ":="
MOST_RELATIONS = 2000

_TOKEN = re.compile(
    r"""(?P<blank>[^\S\n]+|[#!].*|\ufeff)
    |(?P<end>[\n;])
    |(?P<definition>:=[^\n;#!]*)
    |(?P<unsupported>~\*~|<~|==|[<>|:])
    |(?P<operator>=[ \t]*~|~~|~)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>(?:[^\W\d]|\.)[\w.\u0300-\u167f\u3099\u309a]*)  # with the marks that combine with letters
    |(?P<text>"[^"\n]+"|'[^'\n]+')
    |(?P<sign>.)""",
    re.VERBOSE,
)
_UNSUPPORTED = {
    "==": "Constraints with == are not supported. Give parameters the same label to make them equal.",
    "<": "Inequalities are not supported. Variances are always kept at zero or above.",
    "<~": "Composites (<~) are not supported.",
    "|": "Thresholds (|) are not supported: every variable is taken as continuous.",
    ":": "Groups, levels and products (:) are not supported. For a product, add it as a column.",
}
_UNSUPPORTED |= {">": _UNSUPPORTED["<"], "~*~": "Scaling factors (~*~) are not supported."}
_SHOWN = 60  # characters of a line, on either side of a mistake


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Relation(NamedTuple):
    """One term of a formula, such as `f =~ a*x`."""

    left: str
    operator: str
    right: str
    value: float | None = None  # fixed; NaN for NA, which frees it
    label: str = ""
    places: tuple[int, int] = (0, 0)  # of the two names in the text


class Definition(NamedTuple):
    """A function of labelled parameters: `name := formula`."""

    name: str
    formula: str
    place: int


def mistake(text: str, place: int, problem: str) -> InputError:
    """An error that shows the line and column of a place in the text."""
    start = text.rfind("\n", 0, place) + 1
    line, column = text[start:].partition("\n")[0], place - start
    first = max(column - _SHOWN, 0)
    shown = "".join(letter if letter.isprintable() else " " for letter in line[first : column + _SHOWN])
    number = text.count("\n", 0, place) + 1
    where = f"Line {number}, column {column + 1} of the model"
    return InputError(f"{where}: {problem}\n  {shown.rstrip()}\n  {' ' * (column - first)}^")


def writable(labels: Sequence[str]) -> list[str]:
    """What a model calls each column. A label that is no name is spelled as by R's `read.csv`."""
    names = []
    for label in labels:
        is_name = (match := _TOKEN.fullmatch(label)) and match.lastgroup == "name"
        name = re.sub(r"^(?=\d|[^\w.])", "X", label)
        name = re.sub(r"[^\w.]", ".", name)
        names.append(label if is_name or name in labels else name)
    return names


def parse(text: str) -> tuple[list[Relation], list[Definition]]:
    """The terms of every formula, in the order written, and the definitions."""
    return _Parser(text).model()


def _tokens(text: str) -> Iterator[Token]:
    """A formula goes on over a line break that touches a plus, a star or an operator."""
    pending, joined = None, True
    for match in _TOKEN.finditer(text):
        token = Token(match.lastgroup or "", match.group(), match.start())
        if token.kind == "end":
            pending = pending or token
        elif token.kind != "blank":
            if pending and not joined and token.text != "+":
                yield pending
            yield token
            pending, joined = None, token.kind == "operator" or token.text in "+*"
    yield Token("last", "", len(text.rstrip()))


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._rest = text, _tokens(text)
        self._next = next(self._rest)

    def _take(self) -> Token:
        token, self._next = self._next, next(self._rest, self._next)
        return token

    def _skip(self, sign: str) -> bool:
        return self._next.text == sign and bool(self._take())

    def _expected(self, what: str) -> InputError:
        kind, text, start = self._next
        if kind == "unsupported":
            return mistake(self._text, start, _UNSUPPORTED[text])
        found = {"end": "the end of the formula", "last": "the end of the model"}.get(kind, repr(text[:30]))
        return mistake(self._text, start, f"Expected {what}, but found {found}.")

    def _need(self, kind: str, what: str) -> Token:
        if kind not in (self._next.kind, self._next.text if self._next.kind == "sign" else None):
            raise self._expected(what)
        return self._take()

    def model(self) -> tuple[list[Relation], list[Definition]]:
        relations: list[Relation] = []
        definitions = []
        while self._next.kind != "last":
            lefts = [self._need("name", "a variable")]
            if self._next.kind == "definition":
                _, text, start = self._take()
                definitions.append(Definition(lefts[0].text, text[2:].strip(), start))
            else:
                relations += self._formula(lefts, MOST_RELATIONS - len(relations))
            if self._next.kind != "last":
                self._need("end", "+ or a new line")
        if not relations:
            raise InputError("The model has no formula. Write one such as 'f =~ x1 + x2 + x3' or 'y ~ x'.")
        return relations, definitions

    def _formula(self, lefts: list[Token], room: int) -> list[Relation]:
        while self._skip("+"):
            lefts.append(self._need("name", "a variable"))
        operator = "".join(self._need("operator", "=~, ~ or ~~").text.split())
        terms = [self._term(operator)]
        while self._skip("+") and len(terms) <= room:
            terms.append(self._term(operator))
        if len(lefts) * len(terms) > room:
            raise mistake(self._text, lefts[0].start, f"A model may have at most {MOST_RELATIONS:,} terms.")
        return [
            Relation(left.text, operator, right.text, value, label, (left.start, right.start))
            for left in lefts
            for right, value, label in terms
        ]

    def _term(self, operator: str) -> tuple[Token, float | None, str]:
        """A variable, with the value and the label that multiply it."""
        value, label = None, ""
        while True:
            first = self._next
            if first.kind == "text":
                label = self._quoted()
            elif first.kind != "name":
                value = self._number("a variable")
            elif self._take() and self._skip("("):
                label = self._call(first) or label
            elif self._next.text != "*":
                return first, value, label
            elif first.text == "NA":
                value = math.nan
            else:
                label = first.text
            if self._next.text != "*" and first.text == "1" and operator == REGRESSES:
                problem = "Intercepts (~ 1) are not supported: every mean is free. Leave this term out."
                raise mistake(self._text, first.start, problem)
            self._need("*", "* and a variable")

    def _number(self, what: str) -> float:
        bracketed = self._skip("(")
        sign = -1 if self._skip("-") else 1
        token = self._need("number", "a number" if bracketed or sign < 0 else what)
        value = float(token.text)
        if value and not 1e-30 < value < 1e30:
            raise mistake(self._text, token.start, "A fixed value must be 0, or between 1e-30 and 1e30.")
        if bracketed:
            self._need(")", ")")
        return sign * value

    def _quoted(self) -> str:
        return "".join(self._need("text", "a name in quotes").text[1:-1].split())

    def _call(self, function: Token) -> str:
        """The label that a modifier gives. A starting value is read and dropped: the search has its own."""
        label = ""
        if function.text == "start":
            self._number("a number")
        elif function.text in ("label", "equal"):
            label = self._quoted()
        else:
            problem = (
                "This modifier is not supported. Use a number, NA, a label, label(), equal() or start()."
            )
            raise mistake(self._text, function.start, problem)
        self._need(")", ")")
        return label

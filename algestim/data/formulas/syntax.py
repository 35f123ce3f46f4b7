"""A formula's text as a tree, with the precedence that R gives its operators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from algestim_bridges.errors import InputError

_LONGEST = 20_000
_DEEPEST = 200
_TIGHT = ("^", ":", "/")  # R prints these without spaces
_TOKEN = re.compile(
    r"""(?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][-+]?[0-9]+)? )
      | (?P<name> (?:[^\W\d]|\.) [\w.]* )
      | (?P<column> `[^`]+` )
      | (?P<text> "[^"]*" | '[^']*' )
      | (?P<sign> \*\* | \|\| | [=!<>]= | \S )""",
    re.VERBOSE,
)
_LOOSEST_FIRST = ("~", "| ||", "== != < <= > >=", "+ -", "* /", ":", "^")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LOOSEST_FIRST) for sign in signs.split()}
_ADVICE = {
    "=": (
        "Write ~ after the response, and == to compare. Only the baseline of categories is a named argument, "
        'as in relevel(site, ref = "north")'
    ),
    "`": "Put a backtick at both ends of the name",
    '"': "Close the quote",
    "'": "Close the quote",
    "%": "For b %in% a, write a:b",
    "$": "Write the column's name alone",
    ",": "Join terms with +",
    ")": "Check the brackets",
}
_USUAL_ADVICE = "Join terms with +, and put a name that has spaces or signs in backticks: y ~ `body mass`"


@dataclass(frozen=True)
class Node:
    """`kind` is "column", "number", "text", "call", "brackets", "dot", "ref" or "operator"."""

    kind: str
    value: Any = None
    operands: tuple[Node, ...] = ()

    @cached_property
    def depth(self) -> int:
        return 1 + max((operand.depth for operand in self.operands), default=0)

    def is_operator(self, *signs: str) -> bool:
        return self.kind == "operator" and self.value in signs

    def columns(self) -> Iterator[str]:
        if self.kind == "column":
            yield self.value
        for operand in self.operands:
            yield from operand.columns()

    def __str__(self) -> str:
        """The text as R prints it, which names the coefficients."""
        inner = [str(operand) for operand in self.operands]
        match self.kind:
            case "call" | "brackets":
                return f"{self.value or ''}({', '.join(inner)})"
            case "operator" if len(inner) == 1:
                return f"{self.value}{inner[0]}"
            case "operator":
                return (self.value if self.value in _TIGHT else f" {self.value} ").join(inner)
            case "ref":
                return f"ref = {inner[0]}"
            case "number":
                return f"{self.value:.15g}"
            case "text":
                return f'"{self.value}"'
        return str(self.value)


def parse(formula: str) -> Node:
    if len(formula) > _LONGEST:
        raise InputError(f"The formula has {len(formula):,} characters; the limit is {_LONGEST:,}.")
    parser = _Parser(formula)
    try:
        tree = parser.expression()
    except RecursionError:
        raise InputError("The formula has too many brackets inside one another.") from None
    parser.expect("")
    return tree


class _Parser:
    """Precedence climbing over a stack of (kind, text), with the next token on top and "" for the end."""

    def __init__(self, formula: str) -> None:
        self._formula = formula
        found = reversed(list(_TOKEN.finditer(formula)))
        self._tokens = [("sign", ""), *((str(t.lastgroup), "^" if t[0] == "**" else t[0]) for t in found)]

    @property
    def _next(self) -> str:
        return self._tokens[-1][1]

    def expression(self, loosest: int = 0) -> Node:
        node = self._operand()
        while node.depth <= _DEEPEST and (level := _PRECEDENCE.get(self._next, -1)) >= loosest:
            sign = self._tokens.pop()[1]
            node = Node("operator", sign, (node, self.expression(level + (sign != "^"))))  # a^b^c is a^(b^c)
        if node.depth > _DEEPEST:
            raise InputError(f"The formula has more than {_DEEPEST} terms. Write `.` for all other columns.")
        return node

    def _operand(self) -> Node:
        kind, text = self._tokens[-1]
        if kind == "sign" and text not in ("+", "-", "("):
            raise self._mistake()
        self._tokens.pop()
        if text == "(":
            inside = self.expression()
            self.expect(")")
            return Node("brackets", None, (inside,))
        if kind == "sign":
            return Node("operator", text, (self.expression(_PRECEDENCE["^"]),))  # -x^2 is -(x^2)
        if kind == "number":
            return Node(kind, float(text))
        if kind != "name":
            return Node(kind, text[1:-1])
        if self._takes("("):
            arguments = self._arguments()
            if text == "Q" and [argument.kind for argument in arguments] == ["text"]:  # as in statsmodels
                return Node("column", arguments[0].value)
            return Node("call", text, arguments)
        return Node("dot" if text == "." else "column", text)

    def _arguments(self) -> tuple[Node, ...]:
        arguments = [] if self._next == ")" else [self.expression()]
        while self._takes(","):
            if self._tokens[-2:] == [("sign", "="), ("name", "ref")]:
                del self._tokens[-2:]
                arguments.append(Node("ref", None, (self.expression(),)))
            else:
                arguments.append(self.expression())
        self.expect(")")
        return tuple(arguments)

    def _takes(self, sign: str) -> bool:
        return self._next == sign and bool(self._tokens.pop())

    def expect(self, sign: str) -> None:
        if not self._takes(sign):
            raise self._mistake()

    def _mistake(self) -> InputError:
        reason = f"{self._next!r} is out of place. {_ADVICE.get(self._next, _USUAL_ADVICE)}"
        if not self._next:
            reason = "It ends too early: a term or a closing bracket is missing"
        if self._next == "~" or not self._formula.strip():
            reason = "Write it as 'response ~ terms'"
        return InputError(f"Cannot read the formula {self._formula!r}. {reason}.")

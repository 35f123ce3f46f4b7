"""Circuits written as text, one definition a line."""

from functools import partial
from typing import Any

from algestim.algebra.atoms import UNIT, Function
from algestim.algebra.expression import Expression, fold
from algestim.algebra.text.parser import ParseError
from algestim.algebra.text.reading import natural_order, read_relation
from algestim.parametric.nodes import Node, as_node
from algestim_bridges.errors import InputError


def read_definitions(text: str) -> Node:
    """The polynomial on the last line. Only that line may leave out `name =`."""
    if not isinstance(text, str):
        raise InputError(f"A circuit's definitions must be text, not {type(text).__name__}.")
    lines = [(number, line.partition("#")[0]) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line.strip()]
    if not lines:
        raise InputError("The circuit is empty. Write lines such as 'f = (x + y)^2'.")
    definitions: list[tuple[int, str, Expression]] = []
    used: set[str] = set()
    features: set[str] = set()
    try:
        for number, line in lines:
            # Declaring the names that a first reading finds makes I one of them, not the imaginary unit.
            *target, body = read_relation(line, read_relation(line, None).undeclared).sides
            name = str(target[0]) if target else ""
            features |= body.names - used
            used |= body.names
            if target[0].names != {name} if target else number != lines[-1][0]:
                raise InputError("Write it as 'name = polynomial'.")
            if name in used:
                raise InputError(f"{name} is already defined or used as a feature. Choose a new name.")
            used.add(name)
            definitions.append((number, name, body))
        nodes = {name: Node((), variable=name) for name in sorted(features, key=natural_order)}
        for number, name, body in definitions:  # noqa: B007 (the handler reports `number`)
            (node,) = fold([body], partial(_named, nodes), _coefficient, _refuse_division)
            nodes[name] = node.labelled(name) if name else node
    except ParseError as error:
        raise InputError(f"Line {number} of the circuit, column {error.column}: {error.reason}.") from error
    except InputError as error:
        raise InputError(f"Line {number} of the circuit: {error}") from error
    return nodes[name]


def _named(nodes: dict[str, Node], name: str) -> Node:
    if name == UNIT:
        raise InputError("A circuit's coefficients cannot be imaginary. Write * for a product.")
    return nodes[name]


def _coefficient(number: Any) -> Node:
    return as_node(int(number) if number.q == 1 else number)


def _refuse_division(function: Function, inside: Node) -> Node:
    raise InputError("A circuit cannot divide. Use +, * and whole powers.")

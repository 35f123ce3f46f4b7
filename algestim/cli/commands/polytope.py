"""`algestim polytope`: every explanation that is best for some weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from algestim.cli.flags import Flags
from algestim.cli.options import SEARCH, Encoding, OutputFlags, option, solver_flags, split_names
from algestim.cli.output.formatting import format_table
from algestim.cli.output.pictures import picture_option, save_figure
from algestim.cli.readers.sources import read_text, source_name
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.parametric import Circuit, Polytope, Winner

_WIDEST_WITNESS = 100  # in the table of vertices
_ALIGNMENT_WIDTH = 80

WorkFlags = Annotated[
    dict[str, Any],
    Flags(solver_flags, SEARCH, omit=("backend", "seed", "scheduler", "start", "max_paths", "keep_files")),
]


def polytope(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="FASTA, or a circuit with --circuit; - is standard input.")
    ],
    second: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A second FASTA file.")] = None,
    features: Annotated[
        list[str] | None,
        option(
            "NAMES",
            "What to count. For an alignment: matches, mismatches, transitions, transversions, spaces, gaps "
            "(default: mismatches,spaces,gaps).",
        ),
    ] = None,
    records: Annotated[list[str] | None, option("NAMES", "Which FASTA records to use, out of more.")] = None,
    states: Annotated[
        str | None, option("N|NAMES", "Decode one sequence with a hidden Markov model of these states.")
    ] = None,
    tie: Annotated[
        list[str] | None, option("NAME=PARAMETERS", "Count the model's parameters together: stay=t00,t11.")
    ] = None,
    forbid: Annotated[list[str] | None, option("PARAMETERS", "Leave out the paths that use these.")] = None,
    circuit: Annotated[bool, typer.Option("--circuit", help="FILE holds lines such as a = x + 2*y.")] = False,
    k: Annotated[
        int | None,
        typer.Option(
            "--k", "-k", min=1, metavar="N", help="Find the N best explanations together, not only the best."
        ),
    ] = None,
    ordered: Annotated[
        bool, typer.Option("--ordered", help="With --k: ranked lists instead of sets.")
    ] = False,
    cone: Annotated[
        list[str] | None,
        option("CONDITIONS", "Admit only these weights: negative, positive, or 'gaps < 0, ...'."),
    ] = None,
    weights: Annotated[
        list[str] | None, option("NUMBERS", "Say which vertex wins: --weights=-7,-3,-5, or gaps=-5,...")
    ] = None,
    witnesses: Annotated[bool, typer.Option(help="Show an explanation for each vertex.")] = True,
    plot: Annotated[Path | None, picture_option("Draw the polygon")] = None,
    plot_regions: Annotated[Path | None, picture_option("Draw a plane of weights by winner")] = None,
    axes: Annotated[list[str] | None, option("X,Y", "The features to draw (default: the first two).")] = None,
    limits: Annotated[
        list[str] | None, option("LEFT,RIGHT,BOTTOM,TOP", "The part of the plane to draw.")
    ] = None,
    max_facets: Annotated[int | None, option("N", "Refuse a hull with more facets than this.", min=1)] = None,
    encoding: Encoding = "utf-8",
    *,
    work: WorkFlags,
    output: OutputFlags,
) -> None:
    """Find every alignment or hidden path that is best for some weights.

    Two FASTA records are aligned. With --states, one record is decoded by a hidden Markov model.

    \b
    Examples:
      algestim polytope examples/pair.fasta --weights=-7,-3,-5
      algestim polytope examples/routes.circuit --circuit
    """
    from algestim.parametric.exact import Weights
    from algestim.parametric.polytopes.slices import Plane

    files = [file, second] if second else [file]
    if ordered and k is None:
        raise InputError("--ordered needs --k, the length of the lists.")
    if (tie or forbid) and states is None:
        raise InputError("--tie and --forbid describe a hidden Markov model. Add --states.")
    if circuit and (len(files) > 1 or states or records):
        raise InputError("--circuit takes one file, and neither --states nor --records.")
    if (axes and not (plot or plot_regions)) or (limits and not plot_regions):
        raise InputError("--axes needs --plot or --plot-regions, and --limits needs --plot-regions.")
    names = split_names(features) or None
    model = _model(files, encoding, circuit, names, split_names(records) or None, states, tie, forbid)
    given = _weights(split_names(weights))
    named = Weights.read(given, model.features).named(model.features) if given else {}
    x, y = _pieces(axes, 2, "--axes") or (None, None)
    ends = _pieces(limits, 4, "--limits")

    conditions = split_names(cone)
    admissible = conditions[0] if len(conditions) == 1 else conditions or None
    options: Any = work | ({"max_facets": max_facets} if max_facets else {})
    if k is not None:
        result = model.k_set_polytope(k, ordered=ordered, cone=admissible, **options)
    else:
        result = model.envelope(admissible, **options) if admissible else model.newton_polytope(**options)
    winner = result.winner(given) if given else None

    if plot:
        save_figure(result.plot(x, y), plot)
    if plot_regions:
        plane = Plane.read(result, x, y, None, None)
        fixed = {model.features[axis]: named[model.features[axis]] for axis in plane.fixed} if named else None
        save_figure(
            result.plot_regions(x, y, fixed=fixed, limits=[ends[:2], ends[2:]] if ends else None),
            plot_regions,
        )
    output.emit(
        lambda: result.to_dict(witnesses=witnesses) | ({"winner": winner.to_dict()} if winner else {}),
        lambda: _vertex_table(result, witnesses) + (_winner_text(winner) if winner else ""),
    )


def _model(
    files: Sequence[Path],
    encoding: str,
    is_circuit: bool,
    features: list[str] | None,
    records: list[str] | None,
    states: str | None,
    tie: list[str] | None,
    forbid: list[str] | None,
) -> "Circuit":
    from algestim.parametric import Alignment, Circuit, HiddenMarkov
    from algestim.parametric.alignment import DEFAULT_FEATURES
    from algestim.parametric.fasta import choose, parse_fasta

    if is_circuit:
        return Circuit.from_text(read_text(files[0], encoding), features)
    found = [record for path in files for record in parse_fasta(read_text(path, encoding), source_name(path))]
    if states is None:
        if len(found) == 1:
            raise InputError(
                "There is one record. Add a second to align with it, or decode it with --states."
            )
        first, second = choose(found, 2, records)
        return Alignment(first, second, features or DEFAULT_FEATURES)
    return HiddenMarkov(
        choose(found, 1, records)[0],
        int(states) if states.isdecimal() else states,
        tied=_assignments(tie or [], "--tie"),
        forbidden=split_names(forbid),
        features=features,
    )


def _assignments(items: Sequence[str], option: str) -> dict[str, str]:
    pairs = [item.partition("=") for item in items]
    named = {name.strip(): value for name, sign, value in pairs if sign}
    if len(named) < len(items):
        raise InputError(f"Write each item of {option} as NAME=..., and each name once.")
    return named


def _weights(items: list[str]) -> list[str] | dict[str, str]:
    return _assignments(items, "--weights") if any("=" in item for item in items) else items


def _pieces(option: list[str] | None, count: int, name: str) -> list[str]:
    pieces = split_names(option)
    if option and len(pieces) != count:
        raise InputError(f"{name} takes {count} values with commas between them, not {len(pieces)}.")
    return pieces


def _vertex_table(result: "Polytope", witnesses: bool) -> str:
    header = ["vertex", *result.features, "wins alone at"]
    rows = [
        [index, *vertex, ",".join(map(str, result.normal_cone(index).interior))]
        for index, vertex in enumerate(result.vertices.tolist())
    ]
    if not witnesses:
        return f"{result}\n\n{format_table(header, rows)}"
    for index, row in enumerate(rows):
        row.append(shown := _one_line(result.witness(index)))
        if len(shown) > _WIDEST_WITNESS:
            return (
                _vertex_table(result, False)
                + "\n\nThe witnesses are too long for a table: use --json or --weights."
            )
    return f"{result}\n\n{format_table([*header, 'witness'], rows)}"


def _one_line(witness: Any) -> str:
    from algestim.parametric import Aligned, Member

    if isinstance(witness, Aligned):
        return " / ".join(witness)
    if isinstance(witness, dict):
        return " ".join(name if times == 1 else f"{name}^{times}" for name, times in witness.items())
    if isinstance(witness[0], Member):
        return "; ".join(_one_line(member.witness) or str(member.exponent) for member in witness)
    states = list(map(str, witness))
    return ("" if max(map(len, states)) == 1 else " ").join(states)


def _winner_text(winner: "Winner") -> str:
    from algestim.parametric import Aligned
    from algestim.parametric.exact import as_float

    witness = winner.witness
    if isinstance(witness, Aligned):
        starts = range(0, len(witness.first), _ALIGNMENT_WIDTH)
        shown = "\n\n".join("\n".join(row[at : at + _ALIGNMENT_WIDTH] for row in witness) for at in starts)
    else:
        shown = _one_line(witness)
    frame = winner.to_frame()
    ranges = format_table([frame.index.name, *frame.columns], frame.itertuples(name=None))
    tied = f", tied with vertex {', '.join(map(str, winner.ties))}" if winner.ties else ""
    return (
        f"\n\nVertex {winner.index} wins with score {as_float(winner.score):.12g}{tied}. "
        "It stays best while any one weight moves within its range.\n\n"
        f"{ranges}\n\n{shown}"
    )

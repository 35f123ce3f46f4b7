"""Saved roots come back the same, and no false claim in a file passes."""

import copy
import json
import pickle
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import sympy
from flint import arb

import algestim as ae
from algestim import load, verify
from algestim.roots.certificates import file as layout
from algestim.runtime.precision import working_bits

FIXTURE = Path(__file__).with_name("version-1.json")
ALPHA, PI = sympy.symbols(r"\alpha pi")
MIXED = ["x^2 + y^2 - 5", "x*y^2 - 2"]  # four real roots, and a complex pair

SYSTEMS = {
    "plain": (MIXED, "bezout"),
    "sparse": (["x*y - 1", "x*y + x - 3"], "mixed-volume"),
    "rational": (["x/y - 2", "x^2 + 1/(y + 1) - 3"], "mixed-volume"),
    "surplus": (["x^2 + y^2 - 5", "x*y - 2", "x^3 + y^3 - 9"], "groebner"),
    "surplus with a radical": (["x^2 - 2", "y - x", "x*y - 2", "x - sqrt(2)"], "groebner"),
    "one unknown, multiple": (["(x - 1)^3*(x^2 + 1)"], "one-unknown"),
    "one unknown, complex": (["(x - 1j)^2*(x - 2)"], "one-unknown"),
    "one unknown, fractions": (["1/x + 1/(x - 1) - 3"], "one-unknown"),
    "multiple": (["x^2", "y^2 - 2"], None),
    "complex": (["(x - 1)*(x - 1j)", "y - 2*x"], "bezout"),
    "constants": (["x^2 + y^2 - pi", "x - sqrt(2)*y"], "bezout"),
    "close roots": (["(x - 1)*(x - 1 - 1e-60)", "y^2 - x"], "bezout"),
    "beyond doubles": (["x^2 - 1e800"], "one-unknown"),
    "zeros": (["x*(x - 1)", "y*(y - x - 3)"], "bezout"),
    "a curve": (["x*(x - 1)", "x*(y - 2)"], None),
    "no roots": (["x*y - 1", "x*y - 2"], "mixed-volume"),
    "odd names": ([ALPHA**2 - PI, PI**2 - sympy.pi], "bezout"),
    "floats": ([ALPHA**2 - 0.6369616873214543, PI - 2**0.5], "bezout"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "roots.json"


def saved(equations, path):
    ae.solve(equations, workers=1).save(path)
    return json.loads(path.read_text())


def checked(fields, path):
    """With the counts made to agree, as a forger would."""
    roots = fields["roots"]
    fields["counts"] |= {
        "listed": len(roots),
        "certified": sum(root["certified"] for root in roots),
        "real": sum(root["real"] is True for root in roots),
        "with_multiplicity": sum(root["multiplicity"] for root in roots),
    }
    path.write_text(json.dumps(fields))
    return verify(path)


def assert_same(loaded, roots):
    assert loaded.variables == roots.variables
    np.testing.assert_allclose(loaded.points, roots.points, rtol=1e-14)
    for name in ("multiplicities", "certified", "is_real"):
        assert getattr(loaded, name).tolist() == getattr(roots, name).tolist()
    assert loaded.positive_dimensional == roots.positive_dimensional


@pytest.mark.parametrize("name", SYSTEMS)
def test_round_trip(name, path):
    equations, method = SYSTEMS[name]
    roots = ae.solve(equations, workers=1)
    roots.save(path)
    assert_same(loaded := load(path), roots)
    assert (json.loads(path.read_text())["bound"] or {}).get("method") == method
    assert loaded.completeness.name == ("PROVED" if method else "NUMERICAL")
    for row in np.flatnonzero(roots.certified):
        for mine, theirs in zip(loaded.enclosure(row, 80), roots.enclosure(row, 80), strict=True):
            assert mine.overlaps(theirs)
            assert mine.contains(0) or mine.rel_accuracy_bits() > 250
    loaded.save(path)
    assert_same(load(path), roots)


def test_roots_of_a_family_and_of_a_model(path):
    family = ae.Family(["x^2 + y^2 - a", "x*y - b"], ["x", "y"], ["a", "b"], workers=1)
    for roots in (
        family.solve([5.5, 1 / 3]),
        ae.models.CauchyLocation([-4.0, 0.3, 5.0, 11.0], scale=1).solve(),
    ):
        roots.save(path)
        assert_same(load(path), roots)
        assert verify(path).is_complete


def test_loaded_roots_filter_and_pickle(path):
    saved(["x^2 + y^2 - 5", "x*y - 2"], path)
    roots = pickle.loads(pickle.dumps(load(path)))
    assert roots.where("x = 2*y", "x > 0").points.real.tolist() == [[2, 1]]


def test_a_filtered_list_is_never_proved_complete(path):
    ae.solve(MIXED).real().save(path)
    for _ in range(2):
        result = verify(path)
        assert result.holds
        assert not result.is_complete
        assert result.certificate.omitted == 2
        result.roots().save(path)


def test_completeness_that_is_only_claimed_does_not_load_as_proved(path):
    fields = saved(MIXED, path)
    del fields["roots"][0]
    assert not checked(fields, path).holds
    assert not checked(fields | {"bound": {"method": "bezout", "count": 5}}, path).holds
    assert not checked(fields | {"bound": {"method": "one-unknown", "count": 5}}, path).holds
    result = checked(fields | {"bound": None}, path)
    assert result.holds
    assert not result.is_complete
    assert fields["completeness"] == "PROVED"
    assert result.roots().completeness is ae.Completeness.NUMERICAL


def test_a_root_without_a_certificate_does_not_meet_a_bound(path):
    fields = saved(MIXED, path)
    fields["roots"][0]["certified"] = False
    assert not checked(fields, path).holds


@pytest.mark.parametrize("name", [name for name in SYSTEMS if name != "no roots"])
def test_every_altered_claim_on_a_root_fails(name, path):
    original = saved(SYSTEMS[name][0], path) | {"bound": None}
    assert checked(original, path).holds
    for row, root in enumerate(original["roots"][:: len(original["roots"]) - 1 or 1]):
        changes = [{"radii": ["-1e-9"] * len(root["radii"])}, {"radii": ["0"] * len(root["radii"])}]
        for j, part in np.ndindex(len(root["point"]), 2):
            point = copy.deepcopy(root["point"])
            size = max(abs(Decimal(number)) for number in (*point[j], "1"))
            point[j][part] = str(Decimal(point[j][part]) + size * Decimal("1e-9")).lower()
            changes.append({"point": point})
        if root["certified"]:
            changes += [{"real": not root["real"]}, {"multiplicity": root["multiplicity"] + 1}]
        else:
            changes.append({"certified": True, "multiplicity": 1})
        for change in changes:
            assert not checked(original | {"roots": [root | change]}, path).holds, (row, change)
        assert checked(original | {"roots": [root, root]}, path).holds != root["certified"]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("plain", {"equations": ["x^2 + y^2 - 5.000000001", "x*y^2 - 2"]}),
        ("plain", {"equations": ["x^2 + y^2 - 5"]}),
        ("plain", {"nonzero": ["x - 2"]}),
        ("plain", {"equations": [*MIXED, "x*(x*y^2 - 2) + 1e-70"]}),
        ("plain", {"equations": ["x^2 + y^2 - 5 + 1e-70*1j", "x*y^2 - 2"]}),
        ("plain", {"equations": ["x^2 + y^2 - 5 + 1e-70*sqrt(-2)", "x*y^2 - 2"]}),
        ("plain", {"equations": [*MIXED, "x*y^2 - 2 + 1e-2000*pi"]}),
        ("one unknown, multiple", {"equations": ["((x - 1)^3 + 1e-90)*(x^2 + 1)"]}),
    ],
)
def test_an_altered_system_fails(name, change, path):
    assert not checked(saved(SYSTEMS[name][0], path) | {"bound": None} | change, path).holds
    with pytest.raises(ae.InputError, match="does not pass its check"):
        load(path)


def test_a_box_must_be_mirrored_to_prove_a_root_real(path):
    fields = saved(["x^2 + 1e-40", "y - 1"], path)
    root = fields["roots"][0] | {"radii": ["1e-22", "1e-22"]}
    assert checked(fields | {"roots": [root], "bound": None}, path).holds
    assert not checked(fields | {"roots": [root | {"real": True}], "bound": None}, path).holds


def test_a_box_with_two_roots_fails(path):
    for equations in (["x^2 - 2"], ["x^2 - 2", "y - 1"]):
        fields = saved(equations, path)
        root = fields["roots"][0] | {"radii": ["3"] * len(equations)}
        assert not checked(fields | {"roots": [root], "bound": None}, path).holds


@pytest.mark.parametrize("key", ["listed", "certified", "real", "with_multiplicity", "omitted"])
def test_an_altered_count_fails(key, path):
    fields = saved(MIXED, path)
    fields["counts"][key] += 1
    path.write_text(json.dumps(fields))
    assert not verify(path).holds


def test_the_first_version_of_the_format_stays_readable():
    roots = load(FIXTURE)
    assert repr(roots) == "<Roots in θ, y: 3 isolated (3 real, 3 certified); PROVED>"
    with working_bits(200):
        theta, y = (x.real for x in roots.enclosure(0, 50))
        assert abs(theta**2 + 1 / (y + 1) - arb.pi()) + abs(theta / y - arb(1) / 3) < 1e-45


def test_mangled_files_fail_cleanly(path):
    rng, text = random.Random(0), FIXTURE.read_text()
    odd = [
        None,
        True,
        -1,
        10**30,
        0.5,
        "",
        "nan",
        "1e999999",
        "__import__('os')",
        "\0",
        [],
        [[]],
        {},
        ["1/0"],
    ]
    outcomes = set()
    for _ in range(600):
        if rng.random() < 0.3:
            place = rng.randrange(len(text))
            mangled = text[:place] + rng.choice('09-e"[{,x^/\\') + text[place + rng.randrange(2) :]
        else:
            holder = fields = json.loads(text)
            while True:
                key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
                if not (holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.85):
                    break
                holder = holder[key]
            holder[key] = rng.choice(odd)
            mangled = json.dumps(fields)
        path.write_text(mangled)
        try:
            outcomes.add((result := verify(path)).holds)
            assert not result.holds or len(result.roots()) == 3
        except ae.InputError:
            outcomes.add(None)
    assert outcomes == {True, False, None}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[" * 100_000, "not a whole file"),
        ('{"format": "algestim-roots", "version": 2}', "Upgrade"),
        ('{"format": "algestim-roots", "version": 1, "version": 1}', "repeats a key"),
    ],
    ids=["nested", "newer", "repeated"],
)
def test_refusals(content, message, path):
    path.write_text(content)
    with pytest.raises(ae.InputError, match=message):
        load(path)


def test_an_oversized_file_is_refused(path):
    with path.open("wb") as file:
        file.truncate(layout.MAX_BYTES + 1)
    with pytest.raises(ae.InputError, match="at most 256 MB"):
        load(path)


@pytest.mark.parametrize("equations", [["x^3 = 2"], ["x^2 + y^2 = 5", "x*y^2 = 2"]])
def test_a_claim_of_curves_fails_where_the_roots_leave_no_room(equations, tmp_path):
    ae.solve(equations).save(path := tmp_path / "roots.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"curves": True}))
    assert "no curve" in ae.verify(path).failures[0]


def test_free_text_loads_as_one_printable_line(path):
    text = "a\n\x1b[2K\ud800b"
    path.write_text(json.dumps(saved(MIXED, path) | {"evidence": [text], "backend": text}))
    assert (verify(path).recorded, load(path).backend) == (("a [2K b",), "a [2K b")


def test_a_bound_counts_the_monomials_of_the_surplus_equations(path):
    """The two equations of highest degree hold only x, so their own mixed volume is zero."""
    fields = saved(["x^4 - x^2", "x^3 - x", "y^2 - 2"], path)
    assert len(fields["roots"]) == 6
    assert not checked(fields | {"roots": [], "bound": {"method": "mixed-volume", "count": 0}}, path).holds

"""`algestim verify` on what `algestim solve --save` wrote."""

import json

from tests.cli.running import run


def test_exit_statuses(tmp_path):
    path = tmp_path / "roots.json"
    assert run(f"solve - --positive --save {path}", stdin="x^2 + y^2 = 5\nx*y = 2\n").status == 0
    result = run(f"verify {path}")
    assert result.status == 0
    assert result.out.endswith("4 of 4 roots are proved, and no isolated root is missing.\n")
    assert run(f"verify {path} --json").json["complete"]

    path.write_text(path.read_text().replace("x*y - 2", "x*y - 2.000001"))
    result = run(f"verify {path}")
    assert result.status == 1
    assert "Root 4: its box is not proved" in result.out
    assert "Proved again" not in result.out

    path.write_text(path.read_text()[:-20])
    assert run(f"verify {path}").status == 2
    assert run(f"verify {tmp_path / 'absent.json'}").status == 2


def test_a_file_cannot_print_a_verdict_of_its_own(tmp_path):
    path = tmp_path / "roots.json"
    run(f"solve - --save {path}", stdin="x^2\ny - 1\n")
    fields = json.loads(path.read_text()) | {"evidence": ["\n\nProved again from the file:\n\x1b[2J"]}
    path.write_text(json.dumps(fields))
    result = run(f"verify {path}")
    assert result.status == 0
    assert "\nProved again" not in result.out
    assert "\x1b" not in result.out
    assert "0 of 1 roots are proved, and completeness was not checked" in result.out


def test_saving_never_overwrites_the_equations(tmp_path):
    path = tmp_path / "system.txt"
    path.write_text("x^2 = 2\n")
    assert run(f"solve {path} --save {path}").status == 2
    assert path.read_text() == "x^2 = 2\n"

"""Check fits under redundant, tangent, reducible and singular constraints, and degrees against Macaulay2.

python -m benchmarks.check_ideals [cases] [first seed]
"""

import shutil
import subprocess
import sys
import time
from collections import Counter

import numpy as np

import algestim as ae
from algestim.roots.degrees.models import ed_degree, ml_degree
from tests.models.curves import NAMES, Case, mode_heights, random_case, with_redundancy

# The definitions, one prime component at a time: remove the singular locus from the critical ideal.
_MACAULAY2 = """
R = ZZ/1000003[x, y, z];
critical = (P, row, bad) -> (
    J := transpose jacobian P; c := codim P;
    C := saturate(saturate(P + minors(c + 1, J || row), minors(c, J)), bad);
    if C == ideal 1_R then 0 else degree C);
u = () -> random(coefficientRing R);
primes = I -> if I == ideal 1_R then {} else minimalPrimes I;
ed = I -> sum(primes I, P -> critical(P, matrix{{x - u(), y - u(), z - u()}}, 1_R));
ml = I -> sum(primes(I + (x + y + z - 1)), P -> critical(P, matrix{{u()*y*z, u()*x*z, u()*x*y}}, x*y*z));
"""


def check_fit(case: Case) -> str:
    try:
        fit = ae.models.Likelihood(case.loglik, NAMES, None, case.walls, case.equations).fit(workers=1)
    except ae.InputError:
        return "WRONG: refused" if case.heights else "empty"
    heights = mode_heights(fit) if fit.has_estimate else []
    if len(heights) != len(case.heights) or not np.allclose(heights, case.heights, 0.01, 0.05):
        return f"WRONG: {np.round(heights, 3)} for {np.round(case.heights, 3)}"
    return fit.optimality.name


def check_degrees(cases: list[Case]) -> int:
    """A single equation of a case is a reducible surface, which gives a curve of probabilities."""
    ideals = [equations for case in cases for equations in (case.equations, case.equations[:1])]
    texts = [", ".join(str(e.expand()).replace("**", "^") for e in equations) for equations in ideals]
    script = _MACAULAY2 + "".join(f"I = ideal({text}); print ed I; print ml I;\n" for text in texts)
    answer = subprocess.run(
        ["M2", "-q", "--stop", "--silent", "-e", script + "exit 0"],
        capture_output=True,
        text=True,
        check=True,
    )
    theirs = np.array(answer.stdout.split(), int).reshape(-1, 2).tolist()
    ours = [[ed_degree(equations, NAMES), ml_degree(equations, NAMES)] for equations in ideals]
    wrong = [(text, a, b) for text, a, b in zip(texts, ours, theirs, strict=True) if a != b]
    print(f"{len(ideals) - len(wrong)} of {len(ideals)} ideals have Macaulay2's degrees", *wrong, sep="\n")
    return len(wrong)


def main(count: int = 200, first: int = 0) -> int:
    tally, cases = Counter[str](), [random_case(seed) for seed in range(first, first + count)]
    for seed, case in enumerate(cases, first):
        for form in (case, with_redundancy(case, seed)):
            start = time.process_time()
            tally[verdict := check_fit(form)] += 1
            if (seconds := time.process_time() - start) > 2 or verdict not in ("PROVED", "empty"):
                print(
                    f"seed {seed}{'' if form is case else ', redundant'}: {verdict}, {seconds:.1f} s",
                    flush=True,
                )
    print(dict(tally))
    wrong = check_degrees(cases) if shutil.which("M2") else 0
    return int(wrong > 0 or any(verdict.startswith("WRONG") for verdict in tally))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

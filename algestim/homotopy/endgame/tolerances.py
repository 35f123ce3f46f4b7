"""The thresholds by which the endgame judges paths. A depth d means t = 10**-d.

None of them bears on a certificate. They decide which paths count as diverging or as ending at a singular
point, which is why such verdicts give `NUMERICAL` at best.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tolerances:
    # Depths. `Depths` adds to them for long coefficients and high degrees.
    first_depth: int = 6  # the first checkpoint, where two paths that have met can be seen
    diverging_depth: int = 10  # the least at which a path counts as diverging; doubles end there too
    singular_depth: int = 12  # the least at which a path counts as ending at a singular point
    spare_digits: float = 3.5  # a precision with d digits follows paths to the depth d less this
    end_digits: float = 13.9  # and settles singular ends down to the depth d less this
    sharp_digits: int = 60  # the same beyond double-doubles, where several paths end together
    endless_depth: int = 20  # a path that still winds too often to close is given up
    depth_for_degree: int = 44  # the most that a high degree can ask for
    deepest: int = 120  # the most that long coefficients can ask of a diverging path
    deepest_singular: int = 180  # and of a singular end
    margin: int = 8  # beyond the depth that the length of the coefficients explains
    shortfall: int = 4  # by which a diverging path whose steps have become tiny may miss its depth
    short_digits: int = 5  # with coefficients this short, double-doubles go deep enough

    # Powers of t, as which the coordinates behave near the end.
    slowest_power: float = 0.01  # a coordinate that grows, or settles, more slowly is taken to do neither
    power_mismatch: float = 0.25  # between the powers of a growing coordinate and its speed, relatively
    simple_power: float = 0.8  # a path that settles faster is tried for a simple root, whose power is 1
    most_winding: int = 8  # the largest c for which a path is extrapolated in t**(1/c)

    # Ends.
    landing_miss: float = 0.3  # of a simple root from where its path points, relative to the way left
    end_slack: float = 1e-3  # within which two singular ends are one, relative to the way left
    roughest_end: float = 1e-8  # relative error; with more, a multiple root looks like a point on a curve
    collision: float = 1e-9  # relative distance at the first checkpoint within which two paths have met
    loop_samples: int = 4  # on each turn round t = 0
    loop_steps: int = 50  # between two samples; a loop that needs more is tried again at the next checkpoint
    most_turns: int = 64

    # Steps between two checkpoints.
    steps: int = 1000  # in the first attempt; each later one may take ten times as many
    few_steps: int = 200  # beyond double-doubles, or of a path that is believed to diverge already
    last_steps: int = 64  # to the last checkpoint of a path that has been diverging all along

    # Shares of the schedule's last budget.
    crawling_share: float = 1 / 60  # for the further steps of a later attempt, between two checkpoints
    confirming_share: float = 1 / 40  # beyond double-doubles, on paths that have a verdict already


TOLERANCES = Tolerances()

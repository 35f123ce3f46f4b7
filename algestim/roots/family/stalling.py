"""A family that would take too long to solve from scratch."""

from functools import partial

from algestim.roots.family.family import Family

StallingFamily = partial(Family, from_scratch=False)

"""Draw the picture of docs/tutorial-algebra.md."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import algestim as ae

IMAGES = Path(__file__).parents[1] / "docs" / "images"
DATA = np.array([1, 2, -1])

if __name__ == "__main__":
    equations = ["x*z - y^2", "x^3 - y*z", "(3*x*(x - 1) + 4*y*(y - 2) + 5*z*(z + 1))/x"]
    critical = ae.solve(equations).real().points.real
    t = np.linspace(-1.15, 1.1, 300)
    axes = plt.figure(figsize=(5.5, 4.5), layout="constrained").add_subplot(projection="3d")
    axes.plot(t**3, t**4, t**5, label="the curve")
    axes.plot([0, 0], [0, 0], [-2, 1.6], color="silver", label="the line")
    for point in critical:
        axes.plot(*np.transpose([DATA, point]), ":", color="grey")
    axes.scatter(*critical.T, color="C3", depthshade=False, label="real critical points")
    axes.scatter(*DATA, color="black", label="the data point")
    axes.set(xlabel="x", ylabel="y", zlabel="z", xticks=[-1, 0, 1], yticks=[0, 1, 2], zticks=[-2, -1, 0, 1])
    axes.set_aspect("equal")
    axes.view_init(18, -25)
    axes.legend(loc="center left", bbox_to_anchor=(1.05, 0.5))
    axes.figure.savefig(IMAGES / "tutorial-algebra.png", dpi=90, bbox_inches="tight", pad_inches=0.25)

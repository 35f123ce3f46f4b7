"""Draw the pictures of the README and the statistical tutorial: python examples/draw_inference.py"""

from pathlib import Path

import pandas as pd
import statsmodels.api as sm

import algestim as ae

HERE = Path(__file__).parent
IMAGES = HERE.parent / "docs" / "images"

changes = sm.datasets.macrodata.load_pandas().data.unemp[::4].diff().dropna().to_numpy()
local = sm.tsa.ARIMA(changes, order=(1, 0, 1)).fit()
figure = ae.models.ARMA(changes, (1, 1)).fit().plot("ma1")
figure.axes[0].annotate(
    "statsmodels stops here",
    (local.maparams[0], local.llf),
    (0, 35),
    textcoords="offset points",
    ha="center",
    arrowprops={"arrowstyle": "->"},
)
figure.savefig(IMAGES / "arma.png", dpi=90)

growth = pd.read_csv(HERE / "growth.csv")
lines = growth.pivot(index="week", columns="plant", values="height")
axes = lines.plot(legend=False, marker=".", ylabel="height", xticks=lines.index, figsize=(6, 3.6))
axes.figure.savefig(IMAGES / "tutorial-growth.png", dpi=90, bbox_inches="tight")

fit = ae.models.MixedLM("height ~ week + (week | plant)", growth).fit()
fit.plot("var(week|plant)").savefig(IMAGES / "tutorial-statistics.png", dpi=90)

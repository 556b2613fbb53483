"""Array quality."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .style import GREY, ORANGE, Canvas, Look, canvas, dot, key, shortened, styled

_MEASURES = {
    "scale_factor": "Scale factor",
    "background": "Background",
    "rle_median": "RLE median",
    "rle_iqr": "RLE IQR",
}


@styled
def plot_array_quality(quality: pd.DataFrame) -> Canvas:
    """Each array's quality measures, cohort by cohort, with outliers marked."""
    table = quality.sort_values("cohort", kind="stable")
    figure = canvas(4.0)
    axes = figure.subplots(len(_MEASURES), sharex=True)
    looks = {"array": dot(GREY, markersize=2), "flagged": dot(ORANGE, "D", markersize=3)}
    position, flagged = np.arange(len(table)), table["outlier"].to_numpy()
    sizes = table.groupby("cohort").size()
    edges = sizes.cumsum().to_numpy() - 0.5
    for ax, (column, label) in zip(axes, _MEASURES.items(), strict=True):
        for chosen, look in zip((~flagged, flagged), looks.values(), strict=True):
            ax.plot(position[chosen], table[column][chosen], **look)
        ax.vlines(edges[:-1], 0, 1, color=GREY, linewidth=0.5, transform=ax.get_xaxis_transform())
        ax.set_ylabel(label)
        ax.tick_params(axis="x", length=0)
    names = [shortened(name, 24) for name in sizes.index]
    slant: Look = (
        {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if len(names) > 5 else {}
    )
    axes[-1].set_xticks(edges - sizes / 2, names, **slant)
    axes[-1].set_xlabel("Arrays, by cohort")
    figure.align_ylabels()
    key(figure, looks)
    return figure

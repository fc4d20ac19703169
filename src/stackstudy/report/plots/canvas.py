"""One look for every figure, drawn without pyplot so that the caller's backend and settings stay as they are."""

import io
import math
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager

from stackstudy.report.blocks import Figure

BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#8a939e", "#1c2530"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK, "#999933")
PNG_DPI = 150
MAX_LABEL = 30
# For scripts that matplotlib's own font lacks. An SVG holds text as text, so there the browser finds a font.
WIDER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)
STYLE = {
    "text.parse_math": False,  # a `$` in a column's name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "stackstudy",
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing titles automatically costs a measurement of every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
}


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in WIDER_FONTS if name in installed), "sans-serif"]


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as `svg` and as `png`."""
    style = STYLE | {"font.family": _fonts(), "font.sans-serif": ["Verdana", "DejaVu Sans"]}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        drawn = matplotlib.figure.Figure(figure.size, PNG_DPI)
        canvas = FigureCanvasAgg(drawn)
        figure.draw(drawn)
        # Laid out once: left to itself, matplotlib would do it twice for each format.
        drawn.tight_layout(pad=0.6, w_pad=1.5, h_pad=1.2)
        drawn.set_layout_engine(None)
        svg, png = io.BytesIO(), io.BytesIO()
        canvas.print_png(png, pil_kwargs={"compress_level": 3})
        drawn.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return {"svg": svg.getvalue(), "png": png.getvalue()}


def short(label: str, most: int = MAX_LABEL) -> str:
    """A user's text, fit for an axis. XML cannot hold control characters. Long names often differ at their ends."""
    text = "".join(character if character.isprintable() else " " for character in label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def panels(figure: matplotlib.figure.Figure, count: int, across: int, **shared: Any) -> list[Axes]:
    across = min(across, count)
    grid = list(figure.subplots(math.ceil(count / across), across, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]], **options: Any) -> None:
    """Labels are set afterwards, since matplotlib drops one that starts with an underscore."""
    made = axes.legend([handle for handle, _ in entries], ["label"] * len(entries), **options)
    for text, (_, label) in zip(made.get_texts(), entries, strict=True):
        text.set_text(label)


def name_rows(axes: Axes, labels: Sequence[str], most: int = MAX_LABEL) -> None:
    """One line for each label, the first on top."""
    axes.set_yticks(range(len(labels)), [short(label, most) for label in labels])
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")


def height_for(lines: int) -> float:
    return 0.8 + 0.22 * lines

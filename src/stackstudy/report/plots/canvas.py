"""One look for every figure, drawn without pyplot so that the caller's backend and settings stay as they are."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager

from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Figure
from stackstudy.report.plots.lettering import FONT_POINTS, LINE_INCHES, count_lines, inches, wrapped

BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#8a939e", "#1c2530"
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK, "#999933")
PNG_DPI = 150
ROW_INCHES = 0.22
NAMES_SHARE = 0.45  # of a figure's width, that the names of its rows may take
KEY_INCHES = 0.55  # of a legend's entry, beside its text
# For scripts that matplotlib's own font lacks. An SVG holds text as text, so there the browser finds a font.
WIDER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai", "WenQuanYi Zen Hei"),
    *("Arial Unicode MS", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)
STYLE = {
    "text.parse_math": False,  # a `$` in a column's name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "stackstudy",
    "font.size": FONT_POINTS,
    "axes.titlesize": FONT_POINTS,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing titles automatically costs a measurement of every tick
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e9ed",
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
}


@cache
def _fonts() -> list[str]:
    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in WIDER_FONTS if name in installed), "sans-serif"]


def render(figure: Figure) -> dict[str, bytes]:
    """The figure as `svg` and as `png`."""
    with drawn(figure, figure.size[0]) as canvas:
        png = io.BytesIO()
        canvas.print_png(png, pil_kwargs={"compress_level": 3})
        return {"svg": _svg(canvas.figure), "png": png.getvalue()}


def render_narrow(figure: Figure) -> bytes:
    """An SVG for a phone, where a wide figure's text would shrink past reading."""
    with drawn(figure, HALF_WIDTH) as canvas:
        return _svg(canvas.figure)


@contextmanager
def drawn(figure: Figure, width: float) -> Iterator[FigureCanvasAgg]:
    style = STYLE | {"font.family": _fonts(), "font.sans-serif": ["Verdana", "DejaVu Sans"]}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        paper = matplotlib.figure.Figure((width, figure.size[1]), PNG_DPI)
        canvas = FigureCanvasAgg(paper)
        figure.draw(paper)
        _lay_out(paper)
        yield canvas


def _svg(figure: matplotlib.figure.Figure) -> bytes:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return svg.getvalue()


def _lay_out(figure: matplotlib.figure.Figure) -> None:
    """Left to itself, matplotlib would do this twice for each format."""
    below = sum(one.get_window_extent().height for one in figure.legends) / figure.dpi
    below += LINE_INCHES / 2 * bool(below)
    grow(figure, below)

    def fit() -> None:
        figure.tight_layout(pad=0.6, w_pad=1.5, h_pad=1.2, rect=(0, below / figure.get_figheight(), 1, 1))

    fit()  # which tells how much room the titles and the names of the axes have
    if _wrap_texts(figure):
        fit()
    figure.set_layout_engine(None)


def _wrap_texts(figure: matplotlib.figure.Figure) -> bool:
    """Whether any title or axis name needed it."""
    added: dict[float, int] = {}  # lines, for each row of panels
    for axes in figure.axes:
        place = axes.get_position()
        width, height = place.size * figure.get_size_inches()
        title, across = wrapped(axes.get_title("left"), width + 0.1), wrapped(axes.get_xlabel(), width + 0.2)
        up = wrapped(axes.get_ylabel(), height + 0.4)
        axes.set(title=title, xlabel=across, ylabel=up)
        if "\n" in title + across + up:
            added[place.y0] = max(added.get(place.y0, 0), count_lines(title) + count_lines(across) - 2)
    grow(figure, LINE_INCHES * sum(added.values()))
    return bool(added)


def is_narrow(figure: matplotlib.figure.Figure) -> bool:
    return figure.get_figwidth() < FULL_WIDTH


def grow(figure: matplotlib.figure.Figure, height: float) -> None:
    figure.set_figheight(figure.get_figheight() + height)


def panels(
    figure: matplotlib.figure.Figure, count: int, across: int, narrow_across: int = 1, **shared: Any
) -> list[Axes]:
    """A narrow figure has fewer panels across, and is that much taller."""
    down = math.ceil(count / across)
    across = min(narrow_across if is_narrow(figure) else across, across, count)
    figure.set_figheight(figure.get_figheight() / down * math.ceil(count / across))
    grid = list(figure.subplots(math.ceil(count / across), across, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return grid[:count]


def leftmost(grid: Sequence[Axes]) -> Sequence[Axes]:
    return grid[:: _shape(grid[0])[1]]


def lowest(grid: Sequence[Axes]) -> Sequence[Axes]:
    return grid[-_shape(grid[0])[1] :]


def _shape(axes: Axes) -> tuple[int, int]:
    grid = axes.get_gridspec()
    return grid.get_geometry() if grid else (1, 1)


def _figure_of(axes: Axes) -> matplotlib.figure.Figure:
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]], title: str | None = None) -> None:
    """Below the whole figure, where it can hide no data."""
    figure = _figure_of(axes)
    room = figure.get_figwidth() - 0.1
    labels = [wrapped(label, room - KEY_INCHES) for _, label in entries]
    across = max(int(room / (max(map(inches, labels)) + KEY_INCHES)), 1)
    across = math.ceil(len(labels) / math.ceil(len(labels) / across))
    handles = [handle for handle, _ in entries]
    made = figure.legend(handles, ["label"] * len(labels), loc="lower center", ncols=across, title=title)
    # Set afterwards, since matplotlib drops a label that starts with an underscore.
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(label)


def row_names(axes: Axes, labels: Sequence[str]) -> list[str]:
    """Wrapped, with the figure made tall enough for them."""
    figure, (down, across) = _figure_of(axes), _shape(axes)
    names = [wrapped(label, NAMES_SHARE * figure.get_figwidth() / (1 + (across > 1) / 2)) for label in labels]
    lines = max((sum(map(count_lines, pair)) / 2 for pair in pairwise([*names, *names[-1:]])), default=1)
    if lines > 1:
        needed = height_for(len(names)) + len(names) * LINE_INCHES * (lines - 1)
        figure.set_figheight(max(figure.get_figheight(), down * needed))
    return names


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """One line for each label, the first on top."""
    axes.set_yticks(range(len(labels)), row_names(axes, labels))
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4 if is_narrow(_figure_of(axes)) or _shape(axes)[1] > 1 else 8)
    axes.grid(axis="x")


def height_for(lines: int) -> float:
    return 0.8 + ROW_INCHES * lines


def width_for(labels: Sequence[str]) -> float:
    """That of a figure with these names of rows: half the page if none would need wrapping there."""
    return HALF_WIDTH if max(map(inches, labels)) <= NAMES_SHARE * HALF_WIDTH else FULL_WIDTH

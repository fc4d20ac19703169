import io
import warnings
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from stackstudy.report.blocks import FULL_WIDTH, HALF_WIDTH, Figure
from stackstudy.report.plots import charts, curves
from stackstudy.report.plots.canvas import drawn, render
from stackstudy.report.plots.lettering import inches, wrapped

NAMES = ["_hidden", "$\\frac{ and $", "<script>&", "年齢", "Возраст"]


def texts(draw):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        files = render(Figure("name", "title", "caption", (4, 3), draw))
    assert Image.open(io.BytesIO(files["png"])).width == 600
    return {one.text for one in ElementTree.fromstring(files["svg"]).iter("{http://www.w3.org/2000/svg}text")}


def test_names_stay_text_on_axes_and_in_legends():
    assert set(NAMES) <= texts(partial(charts.bars, values=dict.fromkeys(NAMES, 1.0), axis="x"))
    assert set(NAMES) <= texts(partial(curves.roc, lines=dict.fromkeys(NAMES, (np.zeros(2), np.ones(2)))))


def test_control_characters_do_not_break_the_svg():
    assert "a b" in texts(partial(charts.bars, values={"a\x01b": 1.0}, axis="x"))


def test_the_callers_settings_neither_matter_nor_change():
    figure = Figure("name", "title", "caption", (4, 3), partial(charts.bars, values={"a": 1.0}, axis="x"))
    plain = render(figure)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "red"}):
        before = dict(dict.items(matplotlib.rcParams))
        assert render(figure) == plain
        assert dict(dict.items(matplotlib.rcParams)) == before


LONG = [f"Adenocarcinoma of the lung, stage {stage}, confirmed by histology and by imaging" for stage in "123"]
LINE = np.linspace(0, 1, 5), np.linspace(0, 1, 5)
DRAWINGS = {
    "rows": partial(charts.bars, values=dict.fromkeys(LONG, 1.0), axis="x"),
    "legend": partial(curves.roc, lines=dict.fromkeys(LONG, LINE)),
    "panels": partial(curves.calibration, by_title=dict.fromkeys(LONG, ([], LINE)), across=3),
    "matrix": partial(charts.confusion_matrices, counts={"Champion": np.eye(3, dtype=int)}, classes=LONG),
}


@pytest.mark.parametrize("width", [HALF_WIDTH, FULL_WIDTH])
@pytest.mark.parametrize("name", DRAWINGS)
def test_long_names_are_whole_inside_the_figure_apart_and_off_the_data(name, width):
    with drawn(Figure("name", "title", "caption", (FULL_WIDTH, 2.8), DRAWINGS[name]), width) as canvas:
        figure = canvas.figure
        canvas.draw()
        named = {text for text in figure.findobj(Text) if text.get_visible() and "Adeno" in text.get_text()}
        boxes = [text.get_window_extent() for text in named]
        assert all(any(label in " ".join(text.get_text().split()) for text in named) for label in LONG)
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        assert not any(box.overlaps(axes.bbox) for box in boxes for axes in figure.axes)


def test_wrapping_loses_nothing_and_fits_any_width():
    rng = np.random.default_rng(0)
    for _ in range(200):
        text, width = "".join(rng.choice(list("aWi_ /年"), rng.integers(1, 90))), rng.uniform(0.3, 3)
        found = wrapped(text, width)
        assert "".join(found.split()) == "".join(text.split())
        assert inches(found) <= width

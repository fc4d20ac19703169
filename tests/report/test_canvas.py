import io
import warnings
from functools import partial
from xml.etree import ElementTree

import matplotlib
import numpy as np
from PIL import Image

from stackstudy.report.blocks import Figure
from stackstudy.report.plots import charts, curves
from stackstudy.report.plots.canvas import render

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

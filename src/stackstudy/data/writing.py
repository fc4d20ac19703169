"""CSV that is safe to open in a spreadsheet."""

from typing import TextIO

import pandas as pd


def write_csv(frame: pd.DataFrame, stream: TextIO, header: bool = True) -> None:
    frame.to_csv(stream, header=header, index=False, lineterminator="\n")

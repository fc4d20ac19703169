"""How one column writes its values, as far as its own cells show: units, flags, top codes, padding and centuries."""

import re
from collections import Counter
from datetime import date

import numpy as np

from stackstudy.serving.parsing.cells import Categories, category_key, normalise
from stackstudy.serving.parsing.dates import LAST_TWO_DIGIT_YEAR, parse_date
from stackstudy.serving.parsing.numerals import FLAGS, PAIR, Numbers, Numeral, parse_numeral

FEW_VALUES = 10  # up to here, numbers beside words are grades or codes, not a measurement with remarks
MAX_SHARE = 2  # a share of a predicted value, such as FEV1, can pass 100%
MIN_ROWS = 3  # before a spelling is a habit, not a slip
_BAND = re.compile(r"(\D{0,20}?)(\d{1,6})(\D{0,20})")


def usual_unit(numerals: list[Numeral], texts: int) -> str:
    """Few values with a letter behind them are stages, such as 1a and 2a."""
    unit, count = next(iter(Counter(sorted(numeral.unit for numeral in numerals)).most_common(1)), ("", 0))
    if not 2 * count > texts > FEW_VALUES:
        return ""
    # 28/30 is a score, and 8500/3 a tumour's code.
    if unit[1:].isdecimal() and unit[0] == "/":
        return unit if all(max(one.readings.values()) <= int(unit[1:]) for one in numerals if one.unit == unit) else ""
    return unit


def has_flags(numbers: Numbers) -> bool:
    """Whether `148H` and `128L` are high and low results, where `2 h` among minutes and `1.5 L` among mL are not."""
    flagged = [one for one in map(parse_numeral, numbers.unread) if one and one.unit in FLAGS]
    if not flagged or len(np.unique(plain := numbers.values[np.isfinite(numbers.values)])) <= FEW_VALUES:
        return False
    usual, sizes = np.median(plain), [min(one.readings.values()) for one in flagged]
    return all(
        size > usual if "h" in one.unit else usual / 50 < size < usual for one, size in zip(flagged, sizes, strict=True)
    )


def open_bands(numbers: Numbers) -> dict[str, str]:
    """Texts such as `90+`, `90 or older` and `unter 18`, whose number is where the column's own numbers end."""
    bands = [band for text in numbers.unread if (band := _BAND.fullmatch(text))]
    if not bands or len(plain := np.unique(numbers.values[np.isfinite(numbers.values)])) <= FEW_VALUES:
        return {}
    reach = max(1, np.ptp(plain) / 4)

    def is_open(band: re.Match[str]) -> bool:
        if not band[1] and band[3].strip() == "+":
            return int(band[2]) >= np.median(plain)
        if numbers.unread[band[0]] < MIN_ROWS or re.match(r"[a-z]-?\d|\d+[a-z]$", band[0]):  # V45 is a code
            return False
        has_unit = parse_numeral(band[0]) is not None  # as `2 h` has among minutes
        return 0 <= int(band[2]) - plain[-1] <= reach or (0 <= plain[0] - int(band[2]) <= reach and not has_unit)

    return {category_key(band[0]): str(int(band[2])) for band in bands if is_open(band)}


def are_pairs(texts: set[str]) -> bool:
    """Blood pressures. In `8500/3`, `17/2` and `123/2019` the parts are codes, visits or years."""
    pairs = [(pair[1], pair[2]) for text in texts if (pair := PAIR.fullmatch(text))]
    measured = [(first, second) for first, second in pairs if 20 <= int(second) < int(first) < 1000 and first[0] != "0"]
    return len(measured) > max(FEW_VALUES, 0.7 * len(texts)) and len({second for _, second in measured}) > 3


def is_padded_measure(values: np.ndarray) -> bool:
    """Sizes from `001` to `120` fill their range and recur out of order. Codes leave holes, and identifiers rise."""
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    if not 2 * FEW_VALUES < len(distinct) < 0.9 * len(values):
        return False
    comes_in_runs = np.count_nonzero(np.diff(values)) < len(distinct)
    spread = np.subtract(*np.quantile(distinct, [0.9, 0.1]))
    return bool(np.median(np.diff(distinct)) <= 2 and distinct[0] < 2 * spread and not comes_in_runs)


def zeros_matter(categories: Categories) -> bool:
    """Whether `0414` and `414`, or `250.1` and `250.10`, are two codes. If every code has a twin, two exports met."""
    if len(categories.texts) - 1 == len(categories.keys):
        return False
    spellings: dict[int, set[str]] = {}
    for at in np.flatnonzero((categories.rows_of_text >= MIN_ROWS) & (categories.code_of_text >= 0)):
        spellings.setdefault(categories.code_of_text[at], set()).add(normalise(categories.texts[at]))
    padded = [
        texts for texts in spellings.values() if any(re.fullmatch(r"0\d\d+|\d+\.\d*[1-9]0", one) for one in texts)
    ]
    twins = sum(len(texts) > 1 for texts in padded)
    return twins > 0 and (twins < len(padded) or twins < 3 or len(padded) < len(spellings) / 2)


def are_shares(values: np.ndarray) -> np.ndarray:
    """(..., rows) -> (...): whether the numbers are fractions of 1."""
    are_small = ~np.any(np.abs(values) > MAX_SHARE, axis=-1)
    return are_small & np.any(values > np.floor(values), axis=-1) if are_small.any() else are_small


def least_percent(values: np.ndarray, percents: np.ndarray) -> float:
    """Below all of the column's percentages, and a tenth of the usual one. One digit, since it is stored."""
    if not len(percents):
        return 0
    bare = np.delete(values, percents)
    is_mixed = np.isfinite(bare).sum() > 1 and are_shares(bare) and np.median(np.abs(values[percents])) > 10
    sizes = np.abs(values[percents] if is_mixed else values)
    if not len(sizes := sizes[sizes > 0]):
        return 0
    return float(f"{min(sizes.min() / 2, np.median(sizes) / 10, MAX_SHARE):.0e}")


def has_short_years(texts: list[str]) -> bool:
    return any(parse_date(text) != parse_date(text, LAST_TWO_DIGIT_YEAR - 100) for text in map(normalise, texts))


def last_year(days: np.ndarray, are_short: bool) -> int:
    """The end of the hundred years in which two-digit years fall: those around the column's own, to a decade."""
    years = np.unique(days[~np.isnan(days)].astype(np.int64).astype("datetime64[D]").astype("datetime64[Y]"))
    if not len(years := years.astype(int) + 1970):
        return 0
    if are_short:
        years = _unbroken(np.unique(years % 100))
    middle = (years[0] + years[-1]) // 2
    rounded = round(middle + 50, -1)
    return int(np.clip(rounded, years[-1], years[0] + 99) if are_short else rounded)


def _unbroken(short: np.ndarray) -> np.ndarray:
    """Two-digit years as the latest run of years that does not reach far into the future."""
    horizon = date.today().year + 2
    years = np.sort(horizon - (horizon - short) % 100)
    holes = np.diff(years)
    # Births from 25 to 90 are not a few infants and many adults.
    if len(holes) and holes.max() > max(FEW_VALUES, 2 * (years[0] + 100 - years[-1])):
        years[holes.argmax() + 1 :] -= 100
    return np.sort(years)

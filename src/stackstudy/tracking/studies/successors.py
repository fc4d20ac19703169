"""When a default name moves on to `NAME-2`, the study `NAME` remembers it, lest its models pass for the new ones."""

from collections.abc import Callable
from contextlib import suppress

from stackstudy.errors import InputError
from stackstudy.tracking import keys
from stackstudy.tracking.store.failures import is_store_error
from stackstudy.tracking.store.opening import Store
from stackstudy.tracking.studies.stored import NameTaken, StoredStudy


def record_latest(store: Store, asked: str, given: str, note: Callable[[str], None]) -> None:
    """A command that asked for one name has been given another, or the same again."""
    first = _find(store, asked)
    if first is None or first.tags.get(keys.SUCCESSOR_TAG, asked) == given:
        return
    try:
        first.set_tags({keys.SUCCESSOR_TAG: given})
    except Exception as error:
        if not is_store_error(error):
            raise
        note(f"The study {asked!r} is not yours to change, so `predict {asked}` will not mention {given!r}.")


def check_latest(store: Store, name: str, is_chosen: bool, note: Callable[[str], None]) -> None:
    """A bare name is refused once its outcome was learnt again from other rows or columns. A chosen version is not."""
    study = _find(store, name)
    if study is None or (successor := study.tags.get(keys.SUCCESSOR_TAG, name)) == name:
        return
    if (latest := _find(store, successor)) is None:
        return
    old, new = study.record, latest.record
    if not is_chosen and old.outcome.column == new.outcome.column and old.fingerprint != new.fingerprint:
        raise InputError(
            f"The table of {name!r} has changed and was studied again, as {successor!r}. Give {successor} for the new "
            f"model, or {name}@champion for the earlier one."
        )
    note(f"This is a model of the earlier study {name!r}. The latest run of that name became {successor!r}.")


def _find(store: Store, name: str) -> StoredStudy | None:
    with suppress(NameTaken):
        return StoredStudy.find(store, name)
    return None

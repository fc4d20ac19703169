"""The verb that erases a study."""

from collections.abc import Callable

from stackstudy.errors import StudyError
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.erasing import Holdings, erase, find_erasable


def delete(name: str, tracking_uri: str | None, confirm: Callable[[str], bool]) -> str:
    """Gives what was done, and what is left for the user to do."""

    def approve(holdings: Holdings) -> None:
        question = f"Erase {name!r} for good, with all its runs, its files and {holdings.versions} model versions?"
        if holdings.copied_to:
            question += f" Its versions that were copied to {', '.join(map(repr, holdings.copied_to))} will not load."
        if not confirm(question):
            raise StudyError(f"{name!r} was not deleted.")

    with open_store(tracking_uri) as store:
        kept = erase(store, find_erasable(store, name), approve)
    if kept is None:
        return f"Erased {name!r}: its runs, files and model versions."
    return (
        f"Deleted {name!r}. Its files and model versions are erased, and its name is free. The database still keeps "
        f"its runs' parameters, scores and tags, as deleted experiment {kept}. To purge them, run on the server:\n"
        f"  mlflow gc --backend-store-uri DATABASE_URI --tracking-uri {store.address} --experiment-ids {kept}"
    )

"""The verb that erases a study."""

from collections.abc import Callable, Iterable

from stackstudy.errors import StudyError
from stackstudy.tracking.keys import STUDY_RUN_TAG
from stackstudy.tracking.store.opening import open_store
from stackstudy.tracking.studies.erasing import Erased, Holdings, erase


def delete(name: str, tracking_uri: str | None, confirm: Callable[[str], bool]) -> str:
    """Gives what was done, and what is left for the user to do."""

    def approve(holdings: Holdings) -> None:
        if not confirm(_question(holdings)):
            raise StudyError(f"{name!r} was not deleted.")

    with open_store(tracking_uri) as store:
        return _account(erase(store, name, approve), store.address)


def _question(holdings: Holdings) -> str:
    spared_files = _spared_files(holdings)
    what = f"all its runs{'' if spared_files else ', its files'} and {len(holdings.versions)} model versions"
    sentences = [f"Erase {holdings.experiment.name!r} for good, with {what}?", spared_files]
    if holdings.copied_to and not spared_files:
        sentences.append(f"Its versions that were copied to {_listed(map(repr, holdings.copied_to))} will not load.")
    return " ".join(filter(None, sentences))


def _account(erased: Erased, address: str) -> str:
    holdings, experiment = erased.holdings, erased.holdings.experiment
    spared_files = _spared_files(holdings)
    what = "model versions" if spared_files else "files and model versions"
    if erased.is_purged:
        sentences = [f"Erased {experiment.name!r}: its runs{' and' if spared_files else ','} {what}.", spared_files]
    else:
        sentences = [f"Deleted {experiment.name!r}. Its {what} are erased.", spared_files]
    if erased.keeps_model:
        sentences.append("The registered model stays, with the versions and aliases that the study did not make.")
    if holdings.is_shared:
        sentences.append("The experiment stays, with the work in it that is not the study's.")
    if erased.keeps_model or holdings.is_shared:
        sentences.append("So a new study needs another name.")
    if holdings.backups:
        sentences.append(f"Its runs' parameters and scores are still in {_listed(holdings.backups)}.")
    if not erased.is_purged:
        sentences.append(_how_to_purge(holdings, address))
    return " ".join(filter(None, sentences))


def _spared_files(holdings: Holdings) -> str | None:
    if holdings.files_shared_with:
        return (
            f"Its files stay, since {_listed(holdings.files_shared_with)} has the same study and needs them. "
            "To be rid of them, delete the study there too."
        )
    if holdings.files_elsewhere:
        return (
            f"Its files are not within this store's reach on this machine, so they stay. They were written to "
            f"{holdings.files_elsewhere}: remove them where the study ran."
        )
    return None


def _how_to_purge(holdings: Holdings, address: str) -> str:
    kept = "The database still keeps its runs' parameters, scores and tags"
    if holdings.is_shared or not holdings.runs:
        return f"{kept}, until `mlflow gc` on the server purges all that anyone has deleted."
    experiment = holdings.experiment
    # With no run named, gc would also purge every run that anyone else has deleted.
    run_id = experiment.tags.get(STUDY_RUN_TAG) or next(iter(holdings.runs))
    return (
        f"{kept}, as deleted experiment {experiment.id}. To purge them, run on the server:\n  mlflow gc "
        f"--backend-store-uri DATABASE_URI --tracking-uri {address} --run-ids {run_id} --experiment-ids {experiment.id}"
    )


def _listed(things: Iterable[object]) -> str:
    return ", ".join(map(str, things))

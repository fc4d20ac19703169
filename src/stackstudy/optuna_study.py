"""An Optuna study in memory, made without the line that Optuna logs for each."""

import optuna


def new_study(sampler: optuna.samplers.BaseSampler | None = None) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        return optuna.create_study(sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)

"""Each network's first starting point beside logistic regression's: test AUC, and CPU seconds for five folds.

A network must come within 0.03 of logistic regression on pima and credit_g, and beat it on phoneme. The figures are
means over three random splits that hold out a third of the rows, which the stored fold models score.
"""

import sys
import time

import numpy as np
from measuring import TABLES
from sklearn.metrics import roc_auc_score

from stackstudy.data.preparation import make_cohort
from stackstudy.data.reading import read_table
from stackstudy.families import find_family
from stackstudy.families.family import FitRequest
from stackstudy.families.space import Space
from stackstudy.preprocessing.cache import FoldCache
from stackstudy.preprocessing.preparation import Preparation, model_params
from stackstudy.search.yaml_files import BUILT_IN_FOLDER, read_yaml
from stackstudy.serving.predictors import average
from stackstudy.settings import Columns, Reading, Validation

NETWORKS = ("mlp", "rnn", "transformer", "tab_transformer", "ft_transformer", "transformer_gbdt")
LEAST_LEAD = {"pima": -0.03, "credit_g": -0.03, "phoneme": 0.0}


def auc_and_seconds(name: str, cache: FoldCache) -> tuple[float, float]:
    family, cohort = find_family(name), cache.cohort
    params = Space(**read_yaml(BUILT_IN_FOLDER / f"{name}.yaml")).starts(len(cohort.train))[0]
    folds = cache.folds(Preparation.of(params, family.encoding))
    started = time.process_time()
    (trained,) = family.train([model_params(params)], FitRequest(folds.splits, outputs=2, seed=cache.seed))
    seconds = time.process_time() - started
    predict = average.load(average.store([transform.stored() for transform in folds.transforms], trained.export()))
    return roc_auc_score(cohort.holdout.targets, predict(cohort.holdout.features)[:, 1]), seconds


def main() -> int:
    misses = 0
    print("| Table | Family | Test AUC | Lead over logistic | CPU seconds | Met |\n|---|---|---|---|---|---|")
    for table, least_lead in LEAST_LEAD.items():
        rows, columns = read_table(TABLES / f"{table}.csv", Reading()), Columns(target="target")
        caches = [FoldCache(make_cohort(rows, columns, Validation(holdout=1 / 3, seed=n)), n) for n in range(3)]
        baseline = np.mean([auc_and_seconds("logistic", cache)[0] for cache in caches])
        print(f"| {table} | logistic | {baseline:.3f} | | | |")
        for name in NETWORKS:
            aucs, seconds = zip(*(auc_and_seconds(name, cache) for cache in caches), strict=True)
            lead = np.mean(aucs) - baseline
            misses += lead <= least_lead
            # The median time leaves out the import that a family's first fit pays for.
            cells = f"{np.mean(aucs):.3f} | {lead:+.3f} | {np.median(seconds):.2f}"
            print(f"| {table} | {name} | {cells} | {'yes' if lead > least_lead else 'no'} |", flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())

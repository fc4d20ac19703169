"""Under --max-columns, leaves a cohort and its models with only the columns that were chosen."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from stackstudy.data.cohort import Cohort, Rows
from stackstudy.ensemble.built import BuiltModel
from stackstudy.preprocessing.fitting import FEATURE_INDICES
from stackstudy.serving.schema import Schema
from stackstudy.serving.stored import Stored, pack, unpack


def narrowed_rows(rows: Rows, schema: Schema, names: Collection[str]) -> Rows:
    features = schema.features_of([index for index, column in enumerate(schema.columns) if column.name in names])
    return replace(rows, features=rows.features[:, features])


def narrowed_cohort(cohort: Cohort, names: Collection[str] | None) -> Cohort:
    """As the registered models know it."""
    if names is None:
        return cohort
    dictionary = tuple(
        entry._replace(role="excluded", reason="not chosen under --max-columns")
        if entry.role == "predictor" and entry.column not in names
        else entry
        for entry in cohort.findings.dictionary
    )
    return replace(
        cohort,
        schema=Schema(tuple(column for column in cohort.schema.columns if column.name in names)),
        findings=replace(cohort.findings, dictionary=dictionary),
        train=narrowed_rows(cohort.train, cohort.schema, names),
        holdout=cohort.holdout and narrowed_rows(cohort.holdout, cohort.schema, names),
    )


def narrowed_model(model: BuiltModel, features: np.ndarray) -> BuiltModel:
    place = {feature: index for index, feature in enumerate(features.tolist())}

    def renumbered(node: Stored) -> Stored:
        if node.kind != "transform":
            return replace(node, parts=tuple(map(renumbered, node.parts)))
        read = {name: node.arrays[name].tolist() for name in FEATURE_INDICES if name in node.arrays}
        moved = {name: np.array([place[one] for one in found], dtype=np.intp) for name, found in read.items()}
        return replace(node, arrays=node.arrays | moved)

    members = [replace(one, content=pack(renumbered(unpack(one.content)))) for one in model.members]
    files = {name: pack(renumbered(unpack(content))) for name, content in model.files.items()}
    return replace(model, members=members, files=files)

"""The names under which a study is stored. Stored studies outlive releases, so these only ever grow."""

STUDY_FORMAT = 2

# On the experiment.
FORMAT_TAG = "stackstudy.format"
STUDY_RUN_TAG = "stackstudy.run"
LEASE_TAG = "stackstudy.lease"
UPDATES_TAG = "stackstudy.updates"  # it has no study, only updates of a model from elsewhere, tagged with this value

# On every run.
KIND_TAG = "stackstudy.kind"
FAMILY_TAG = "stackstudy.family"

# On the study's run. The first two name its current artifacts, so that one write switches from old to new.
RECORD_TAG = "stackstudy.record"
RESULT_TAG = "stackstudy.result"
SEARCHING_TAG = "stackstudy.searching"
SCORED_TAG = "stackstudy.scored"
TABLE_TAG = "stackstudy.table"  # its path from the embedded store's folder
REPORT_OUTDATED_TAG = "stackstudy.report_outdated"
SUCCESSOR_TAG = "stackstudy.successor"  # the study that the latest command for this name was given
ALIAS_TAG = "stackstudy.alias"  # with `.<alias>`: the version that the study last meant for it
ROWS_FILE = "rows.npz"
REPORT_FILE = "report.html"

# On trials, families and ensembles.
TRIAL_TAG = "stackstudy.trial"
TICKET_TAG = "stackstudy.ticket"  # tells whether a result has already arrived
ERROR_TAG = "stackstudy.error"
VERSIONS_TAG = "stackstudy.versions"
STANDING_TAG = "stackstudy.standing"
LISTED_TAG = "stackstudy.listed"  # shown on the leaderboard
SCORES_FILE = "scores.npz"
RISKS_ARRAY = "out_of_fold"
FOLD_MODELS_FILE = "fold_models.zst"

# On an external validation.
VALIDATION_TAG = "stackstudy.validation"

# On model versions.
STUDY_TAG = "stackstudy.study"
DIGEST_TAG = "stackstudy.digest"
CHECKSUM_TAG = "stackstudy.checksum"  # of its files
HOLDS_ROWS_TAG = "stackstudy.holds_rows"
MODEL_TAG = "model"

NOTE_TAG = "mlflow.note.content"
PARENT_TAG = "mlflow.parentRunId"
VIEW_TAG = "mlflow.sharedViewState"  # with `.<view>`

# How the tags begin that a study puts on its experiment.
OWN_EXPERIMENT_TAGS = ("stackstudy.", NOTE_TAG, f"{VIEW_TAG}.leaderboard", f"{VIEW_TAG}.trials")

# `in` names the tables and figures whose sections answer an item; `software` stands in Methods. `authors` is what
# those leave open, and `otherwise` is said where the report has none of them.
Title and abstract:
  1: {asks: "A title that names the kind of study, the patients and the outcome"}
  2: {asks: "An abstract, by the checklist for abstracts"}
Introduction:
  3a: {asks: "The clinical setting, why a model is needed, and which exist already"}
  3b: {asks: "Whom the model is for, who will use it, and at what point in care"}
  3c: {asks: "Known inequalities in health between groups of these patients"}
  4: {asks: "The aims, and whether a model is developed, validated or both"}
Methods:
  5a: {asks: "Where the data came from, and whom they represent"}
  5b: {asks: "When recruitment began and ended, and when follow-up ended"}
  6a: {asks: "The kind of care, and how many centres took part and where"}
  6b: {asks: "Who was eligible"}
  6c: {asks: "Which treatments were given, and how they were allowed for"}
  7: {asks: "How the data were cleaned and checked", in: [cohort, software], authors: what was done before the export}
  8a: {asks: "The outcome and its time horizon", in: [software], authors: "how and when it was assessed, and why it was chosen"}
  8b: {asks: "Who judged the outcome, if that took judgement"}
  8c: {asks: "Whether the outcome was judged blind"}
  9a: {asks: "How the candidate predictors were chosen", in: [predictors], authors: why these were collected}
  9b: {asks: "What each predictor is", in: [predictors], authors: "how and when each was measured, and any blinding"}
  9c: {asks: "Who judged the predictors, if that took judgement"}
  10: {asks: "Why the study is large enough", in: [cohort], authors: how its size came about}
  11: {asks: "What was done about missing values", in: [flow, software]}
  12a: {asks: "Which rows built the model and which tested it", in: [flow, software]}
  12b: {asks: "How predictors were coded, scaled or transformed", in: [software]}
  12c: {asks: "The kinds of model, their tuning and the internal validation", in: [search_spaces, software]}
  12d: {asks: "How differences between centres were handled", in: [by_site], authors: why these centres}
  12e: {asks: "The measures and plots by which models were judged", in: [software]}
  12f: {asks: "How the model was updated after validation", otherwise: "Does not apply: no model was updated here"}
  12g: {asks: "How predictions were computed for validation", in: [software]}
  13: {asks: "Whether rare outcomes were reweighted or resampled", in: [software]}
  14: {asks: "What was done for fairness", in: [subgroups_1], authors: why these subgroups}
  15: {asks: "What the model puts out, and any threshold", in: [software], authors: the reason for a threshold}
  16: {asks: "How the setting and definitions differ between training and test data"}
  17: {asks: "Ethical approval and consent"}
Open science and patients' involvement:
  18a: {asks: "Who paid, and what part they played"}
  18b: {asks: "Conflicts of interest"}
  18c: {asks: "Where the protocol is, if there is one"}
  18d: {asks: "Where the study is registered, if it is"}
  18e: {asks: "How others can get the data"}
  18f: {asks: "How others can get the code", in: [software], authors: the command that they ran}
  19: {asks: "How patients and the public took part"}
Results:
  20a: {asks: "The flow of patients, with and without the outcome", in: [flow], authors: exclusions before the export}
  20b: {asks: "The patients' characteristics and missing values", in: [characteristics], authors: dates and treatments}
  20c: {asks: "The test patients beside the training patients", in: [characteristics_by_part], otherwise: "Does not apply: no rows were set aside"}
  21: {asks: "The patients and events in each analysis", in: [cohort]}
  22: {asks: "The model itself, so that others can use it", in: [members, equation], authors: "where to get the folder that `stackstudy pull` writes"}
  23a: {asks: "Performance with intervals, overall and in key subgroups", in: [estimate_corrected, external_validation, calibration, decision_curve, coverage, subgroups_1]}
  23b: {asks: "How performance varied between centres", in: [by_site, external_validation]}
  24: {asks: "The results of updating", otherwise: "Does not apply: no model was updated here"}
Discussion:
  25: {asks: "What the results mean, for fairness too, beside earlier studies"}
  26: {asks: "The study's limits"}
  27a: {asks: "What users should do when a predictor is missing or poorly measured"}
  27b: {asks: "What users must do themselves, and what skill that takes"}
  27c: {asks: "What research should come next"}

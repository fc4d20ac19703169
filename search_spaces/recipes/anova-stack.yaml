# After Buyrukoğlu (2025), a study of a Parkinson's cohort. Every step is fitted inside the folds.
# The source gives no grids, no ranking metric and no settings for its meta-learners: those are ours.
max_missing: 0.5
preprocessing: {encoding: ordinal, impute: median, scale: standard, select_k: 20}
families: [random_forest, gradient_boosting, extra_trees, adaboost, svm, logistic]
sampler: grid
folds: 5
holdout: 0.2
refit: true
metrics: [accuracy, roc_auc, precision, recall, f1]

stack:
  members: [gradient_boosting, random_forest, extra_trees, svm]
  meta_learner: logistic
  params: {max_iter: 1000}
  passthrough: true
super_learner:
  members: [gradient_boosting, random_forest, extra_trees, svm]
  meta_learner: gradient_boosting
  params: {n_estimators: 100, learning_rate: 0.05, max_depth: 2, min_samples_leaf: 10, subsample: 0.7}

spaces:
  random_forest:
    grid: {n_estimators: [100, 300], max_features: [sqrt, 0.5], min_samples_leaf: [1, 5]}
  gradient_boosting:
    grid: {n_estimators: [50, 100, 200], learning_rate: [0.03, 0.1], max_depth: [2, 4]}
  extra_trees:
    grid: {n_estimators: [100, 300], max_features: [sqrt, 0.5], min_samples_leaf: [1, 5]}
  adaboost:
    grid: {n_estimators: [50, 100, 200], learning_rate: [0.1, 1.0], max_depth: [1, 3]}
  svm:
    grid: {C: [0.1, 1, 10, 100], gamma: [0.003, 0.03, 0.3]}
  logistic:
    fixed: {max_iter: 1000}
    grid: {C: [0.01, 0.1, 1, 10]}

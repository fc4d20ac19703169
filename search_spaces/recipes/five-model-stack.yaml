# Five classifiers under one stack. Every step is fitted inside the folds.
# The source gives no grids, meta-learner, hold-out, metrics or ranking metric: those are ours.
preprocessing: {impute: median, scale: standard}
families: [knn, decision_tree, random_forest, xgboost, logistic]
sampler: grid
folds: 5
holdout: 0.2
refit: true
metrics: [accuracy, roc_auc, precision, recall, f1]

stack:
  members: [knn, decision_tree, random_forest, xgboost, logistic]
  meta_learner: logistic
  params: {max_iter: 1000}
  passthrough: false

spaces:
  knn:
    grid: {n_neighbors: [5, 11, 21, 41], weights: [uniform, distance]}
  decision_tree:
    grid: {criterion: [gini, entropy], min_samples_leaf: [5, 20], ccp_alpha: [0.002, 0.01, 0.03]}
  random_forest:
    grid: {n_estimators: [100, 300], max_features: [sqrt, 0.5], min_samples_leaf: [1, 5]}
  xgboost:
    grid: {n_estimators: [100, 200, 400], learning_rate: [0.01, 0.1], max_depth: [2, 4]}
  logistic:
    fixed: {max_iter: 1000}
    grid: {C: [0.01, 0.1, 1, 10]}

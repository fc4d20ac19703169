# XGBoost, under XGBClassifier's names. Without `n_estimators`, all folds stop together on their pooled loss.
ranges:
  learning_rate: {low: 0.015, high: 0.15, log: true}
  max_depth: {low: 2, high: 10}
  min_child_weight: {low: 0.01, high: 10.0, log: true}
  subsample: {low: 0.5, high: 1.0}
  colsample_bynode: {low: 0.1, high: 1.0}
  reg_lambda: {low: 0.01, high: 20.0, log: true}
  reg_alpha: {low: 0.001, high: 2.0, log: true}
  max_bin: [32, 64, 256]
  max_cat_to_onehot: [32]
  impute: [native]
grid:
  n_estimators: [100, 200, 400]
  learning_rate: [0.01, 0.03, 0.1]
  max_depth: [2, 4, 6]
start:
  # Fine bins and most columns at each split, for outcomes that follow cut-offs.
  - {learning_rate: 0.07, max_depth: 5, min_child_weight: 0.1, subsample: 0.8, colsample_bynode: 0.8, max_bin: 256,
     rows: [1000, 9999]}
  - {learning_rate: 0.08, max_depth: 3, min_child_weight: 1.0, subsample: 0.7, colsample_bynode: 0.3, max_bin: 64,
     rows: [0, 999]}
  - {learning_rate: 0.06, max_depth: 8, min_child_weight: 0.3, subsample: 0.8, colsample_bynode: 0.3, max_bin: 64,
     rows: [0, 9999]}
  - {learning_rate: 0.08, max_depth: 3, min_child_weight: 1.0, subsample: 0.7, colsample_bynode: 0.3, max_bin: 256,
     rows: [1000, 9999]}
  - {learning_rate: 0.05, max_depth: 5, min_child_weight: 0.01, subsample: 0.6, colsample_bynode: 0.2, max_bin: 32,
     rows: [0, 999]}
  - {learning_rate: 0.12, max_depth: 6, min_child_weight: 0.5, subsample: 0.9, colsample_bynode: 0.4, max_bin: 256,
     rows: [10000, 1000000000]}
  - {learning_rate: 0.08, max_depth: 10, min_child_weight: 2.0, subsample: 0.8, colsample_bynode: 0.3, max_bin: 256,
     rows: [10000, 1000000000]}
regression:
  start:
    - {learning_rate: 0.06, max_depth: 6, min_child_weight: 2.0, subsample: 0.5, colsample_bynode: 0.4, max_bin: 256,
       rows: [0, 9999]}
    - {learning_rate: 0.06, max_depth: 4, min_child_weight: 1.0, subsample: 0.6, colsample_bynode: 0.5, max_bin: 256,
       rows: [0, 9999]}
    - {learning_rate: 0.12, max_depth: 6, min_child_weight: 5.0, subsample: 0.9, colsample_bynode: 0.4, max_bin: 256,
       rows: [10000, 1000000000]}
    - {learning_rate: 0.08, max_depth: 10, min_child_weight: 10.0, subsample: 0.8, colsample_bynode: 0.3, max_bin: 256,
       rows: [10000, 1000000000]}
wide:
  ranges: {screen: [50, 10, 300]}

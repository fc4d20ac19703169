# LightGBM, under LGBMClassifier's names. Without `n_estimators`, all folds stop together on their pooled loss.
ranges:
  learning_rate: {low: 0.015, high: 0.15, log: true}
  num_leaves: {low: 3, high: 128, log: true}
  min_child_samples: {low: 2, high: 64, log: true}
  colsample_bytree: {low: 0.2, high: 1.0}
  extra_trees: [false, true]
  reg_lambda: {low: 0.001, high: 20.0, log: true}
  data_sample_strategy: [bagging, goss]
  subsample: {low: 0.5, high: 1.0, when: {data_sample_strategy: bagging}}
  top_rate: {low: 0.1, high: 0.5, when: {data_sample_strategy: goss}}
  other_rate: {low: 0.1, high: 0.5, when: {data_sample_strategy: goss}}
  subsample_freq: [1]
  max_cat_to_onehot: [8]
  feature_pre_filter: [false]  # lets trials with different leaf sizes share the binned rows
  impute: [native]
grid:
  n_estimators: [100, 200, 400]
  learning_rate: [0.01, 0.03, 0.1]
  num_leaves: [4, 15, 31]
start:
  - {learning_rate: 0.08, num_leaves: 16, min_child_samples: 8, colsample_bytree: 0.6, extra_trees: true}

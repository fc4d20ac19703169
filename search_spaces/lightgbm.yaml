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
  max_bin: [63, 255, 1023]
  pairs: [0, 10]
  subsample_freq: [1]
  max_cat_to_onehot: [8]
  feature_pre_filter: [false]  # lets trials with different leaf sizes share the binned rows
  impute: [native]
grid:
  n_estimators: [100, 200, 400]
  learning_rate: [0.01, 0.03, 0.1]
  num_leaves: [4, 15, 31]
start:
  # Random cuts (`extra_trees`) give smooth curves, which small cohorts need most.
  - {learning_rate: 0.08, num_leaves: 4, min_child_samples: 5, colsample_bytree: 0.5, extra_trees: true,
     subsample: 0.7, max_bin: 63, rows: [0, 999]}
  - {learning_rate: 0.06, num_leaves: 24, min_child_samples: 15, colsample_bytree: 0.4, extra_trees: false,
     subsample: 0.8, max_bin: 63, rows: [1000, 9999]}
  - {learning_rate: 0.06, num_leaves: 32, min_child_samples: 3, colsample_bytree: 0.6, extra_trees: true,
     subsample: 0.8, max_bin: 63, rows: [0, 999]}
  - {learning_rate: 0.08, num_leaves: 48, min_child_samples: 2, colsample_bytree: 0.8, extra_trees: true,
     reg_lambda: 1.0, max_bin: 63, rows: [1000, 9999]}
  # Ratios and differences of the strongest numbers, which no cut on one column can follow.
  - {pairs: 10, scale: quantile, learning_rate: 0.08, num_leaves: 24, min_child_samples: 4, colsample_bytree: 0.3,
     extra_trees: true, reg_lambda: 1.0, max_bin: 63, rows: [300, 9999]}
  - {pairs: 10, learning_rate: 0.07, num_leaves: 16, min_child_samples: 15, colsample_bytree: 0.2, extra_trees: false,
     subsample: 0.8, max_bin: 63, rows: [1000, 9999]}
  - {learning_rate: 0.05, num_leaves: 16, min_child_samples: 20, colsample_bytree: 0.9, extra_trees: false,
     subsample: 0.9, max_bin: 255, rows: [1000, 9999]}
  - {learning_rate: 0.15, num_leaves: 2, min_child_samples: 8, colsample_bytree: 0.4, extra_trees: false,
     subsample: 0.6, max_bin: 63, rows: [0, 999]}
  - {learning_rate: 0.12, num_leaves: 6, min_child_samples: 5, colsample_bytree: 0.5, extra_trees: true,
     subsample: 0.7, max_bin: 63, rows: [1000, 9999]}
  - {learning_rate: 0.06, num_leaves: 16, min_child_samples: 8, colsample_bytree: 0.3, extra_trees: false,
     data_sample_strategy: goss, top_rate: 0.2, other_rate: 0.3, max_bin: 63, rows: [0, 999]}
  - {learning_rate: 0.1, num_leaves: 24, min_child_samples: 10, colsample_bytree: 0.5, extra_trees: false,
     max_bin: 1023, rows: [10000, 1000000000]}
  - {learning_rate: 0.12, num_leaves: 64, min_child_samples: 5, colsample_bytree: 0.8, extra_trees: true,
     reg_lambda: 1.0, max_bin: 255, rows: [10000, 1000000000]}
  - {learning_rate: 0.15, num_leaves: 8, min_child_samples: 5, colsample_bytree: 0.4, extra_trees: false,
     reg_lambda: 1.0, max_bin: 1023, rows: [10000, 1000000000]}
  - {learning_rate: 0.05, num_leaves: 128, min_child_samples: 20, colsample_bytree: 0.6, extra_trees: false,
     subsample: 0.8, reg_lambda: 1.0, max_bin: 255, rows: [10000, 1000000000]}
regression:
  ranges:
    learning_rate: {low: 0.02, high: 0.15, log: true}
    num_leaves: {low: 3, high: 128, log: true}
    min_child_samples: {low: 2, high: 64, log: true}
    colsample_bytree: {low: 0.3, high: 1.0}
    extra_trees: [true, false]
    linear_tree: [true, false]  # a line in each leaf, where a measured outcome seldom moves in steps
    linear_lambda: {low: 0.5, high: 50.0, log: true, when: {linear_tree: true}}
    reg_lambda: {low: 0.001, high: 20.0, log: true}
    subsample: {low: 0.5, high: 1.0}
    max_bin: [255, 63, 1023]
    subsample_freq: [1]
    max_cat_to_onehot: [8]
    feature_pre_filter: [false]
    impute: [native]
  start:
    - {learning_rate: 0.1, num_leaves: 5, min_child_samples: 10, colsample_bytree: 0.8, extra_trees: true,
       linear_tree: true, linear_lambda: 3.0, subsample: 0.8, max_bin: 255, rows: [0, 2999]}
    - {learning_rate: 0.07, num_leaves: 16, min_child_samples: 5, colsample_bytree: 0.8, extra_trees: true,
       linear_tree: true, linear_lambda: 10.0, subsample: 0.8, max_bin: 255, rows: [0, 9999]}
    - {learning_rate: 0.06, num_leaves: 24, min_child_samples: 10, colsample_bytree: 0.5, extra_trees: false,
       linear_tree: false, subsample: 0.8, max_bin: 255, rows: [1000, 9999]}
    - {learning_rate: 0.1, num_leaves: 8, min_child_samples: 2, colsample_bytree: 0.8, extra_trees: true,
       linear_tree: false, subsample: 0.8, max_bin: 255, rows: [0, 9999]}
    - {learning_rate: 0.06, num_leaves: 8, min_child_samples: 5, colsample_bytree: 0.5, extra_trees: false,
       linear_tree: false, subsample: 0.6, max_bin: 255, rows: [0, 999]}
    - {learning_rate: 0.1, num_leaves: 31, min_child_samples: 20, colsample_bytree: 0.6, extra_trees: false,
       linear_tree: false, max_bin: 255, rows: [10000, 1000000000]}
    - {learning_rate: 0.12, num_leaves: 24, min_child_samples: 20, colsample_bytree: 0.8, extra_trees: true,
       linear_tree: true, linear_lambda: 10.0, max_bin: 255, rows: [10000, 1000000000]}
    - {learning_rate: 0.05, num_leaves: 128, min_child_samples: 20, colsample_bytree: 0.6, extra_trees: false,
       linear_tree: false, subsample: 0.8, reg_lambda: 1.0, max_bin: 255, rows: [10000, 1000000000]}
wide:
  ranges: {screen: [20, 300, 8, 100, 1000]}

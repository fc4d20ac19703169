# CatBoost, under CatBoostClassifier's names. Without `iterations`, all folds are cut at their best pooled loss.
ranges:
  learning_rate: {low: 0.03, high: 0.2, log: true}
  depth: {low: 3, high: 8}
  l2_leaf_reg: {low: 0.3, high: 20.0, log: true}
  random_strength: {low: 0.1, high: 5.0, log: true}
  rsm: {low: 0.2, high: 1.0}
  border_count: [32, 128]
  leaf_estimation_iterations: [1]
  one_hot_max_size: [64]
  max_ctr_complexity: [1]
  impute: [native]
grid:
  iterations: [100, 200, 400]
  learning_rate: [0.03, 0.1]
  depth: [4, 6]
start:
  - {learning_rate: 0.1, depth: 4, border_count: 32, rsm: 0.5}

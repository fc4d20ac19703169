# CatBoost, under CatBoostClassifier's names. Without `iterations`, all folds are cut at their best pooled loss.
ranges:
  learning_rate: {low: 0.03, high: 0.2, log: true}
  depth: {low: 3, high: 8}
  l2_leaf_reg: {low: 0.3, high: 20.0, log: true}
  random_strength: {low: 0.1, high: 5.0, log: true}
  rsm: {low: 0.2, high: 1.0}
  border_count: [32, 64, 254]
  bootstrap_type: [Bernoulli]  # the default, MVS, takes twice as long on narrow tables
  subsample: [0.7]
  leaf_estimation_iterations: [1]
  one_hot_max_size: [64]
  max_ctr_complexity: [1]
  impute: [native]
grid:
  iterations: [100, 200, 400]
  learning_rate: [0.03, 0.1]
  depth: [4, 6]
start:
  - {learning_rate: 0.1, depth: 4, rsm: 0.3, border_count: 32, rows: [0, 999]}
  - {learning_rate: 0.15, depth: 6, l2_leaf_reg: 1.0, random_strength: 2.0, rsm: 0.4, border_count: 32,
     rows: [1000, 9999]}
  - {learning_rate: 0.08, depth: 6, l2_leaf_reg: 1.0, random_strength: 2.0, rsm: 0.4, border_count: 32, rows: [0, 999]}
  - {learning_rate: 0.1, depth: 6, l2_leaf_reg: 3.0, rsm: 1.0, border_count: 128, leaf_estimation_iterations: 4,
     rows: [1000, 9999]}
  - {learning_rate: 0.1, depth: 8, l2_leaf_reg: 1.0, random_strength: 2.0, rsm: 0.4, border_count: 64,
     rows: [1000, 9999]}
  - {learning_rate: 0.1, depth: 5, rsm: 0.7, border_count: 254, rows: [1000, 9999]}
  - {learning_rate: 0.25, depth: 6, rsm: 0.5, border_count: 254, rows: [10000, 1000000000]}
  - {learning_rate: 0.12, depth: 8, rsm: 0.5, border_count: 128, rows: [10000, 1000000000]}
regression:
  start:
    - {learning_rate: 0.1, depth: 4, rsm: 0.4, border_count: 64, rows: [0, 999]}
    - {learning_rate: 0.08, depth: 5, l2_leaf_reg: 1.0, rsm: 1.0, border_count: 128, rows: [0, 999]}
    - {learning_rate: 0.12, depth: 6, l2_leaf_reg: 1.0, rsm: 0.5, border_count: 64, rows: [1000, 9999]}
    - {learning_rate: 0.1, depth: 5, rsm: 0.7, border_count: 254, rows: [1000, 9999]}
    - {learning_rate: 0.25, depth: 6, rsm: 0.5, border_count: 254, rows: [10000, 1000000000]}
    - {learning_rate: 0.12, depth: 8, rsm: 0.5, border_count: 128, rows: [10000, 1000000000]}
wide:
  ranges: {screen: [30, 10, 100]}

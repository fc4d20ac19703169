# scikit-learn's ExtraTreesClassifier. `max_leaf_nodes` bounds the stored model on a large cohort.
ranges:
  n_estimators: [150]
  criterion: [entropy, gini]
  max_features: {low: 0.1, high: 1.0, log: true}
  min_samples_leaf: {low: 1, high: 20, log: true}
  scale: [standard, quantile]
  max_leaf_nodes: [1536]
grid:
  n_estimators: [100, 300]
  max_features: [sqrt, 0.5]
  min_samples_leaf: [1, 5]
  max_leaf_nodes: [1536]
start:
  - {n_estimators: 100, criterion: entropy, max_features: 0.7, min_samples_leaf: 1, scale: quantile, rows: [0, 4999]}
  - {n_estimators: 100, criterion: gini, max_features: sqrt, min_samples_leaf: 3, scale: standard, rows: [0, 4999]}
  - {n_estimators: 150, criterion: entropy, max_features: 1.0, min_samples_leaf: 1, scale: standard, rows: [1000, 4999]}
  - {n_estimators: 150, criterion: gini, max_features: 0.5, min_samples_leaf: 2, scale: standard, rows: [0, 999]}
  - {n_estimators: 60, criterion: entropy, max_features: 0.5, min_samples_leaf: 1, scale: quantile,
     encoding: ordinal, rows: [5000, 1000000000]}
  - {n_estimators: 60, criterion: gini, max_features: sqrt, min_samples_leaf: 3, scale: standard,
     rows: [5000, 1000000000]}
regression:
  ranges:
    n_estimators: [150]
    max_features: {low: 0.2, high: 1.0}
    min_samples_leaf: {low: 1, high: 20, log: true}
    scale: [standard, quantile]
    max_leaf_nodes: [3072]
  start:
    - {n_estimators: 100, max_features: 0.8, min_samples_leaf: 1, scale: standard, rows: [0, 4999]}
    - {n_estimators: 100, max_features: 0.5, min_samples_leaf: 3, scale: quantile, rows: [0, 4999]}
    - {n_estimators: 50, max_features: 0.6, min_samples_leaf: 2, scale: standard, encoding: ordinal,
       rows: [5000, 1000000000]}
wide:
  ranges: {screen: [20, 300, 80, 8]}

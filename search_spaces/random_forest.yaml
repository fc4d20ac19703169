# scikit-learn's RandomForestClassifier. `max_leaf_nodes` bounds the stored model on a large cohort.
ranges:
  n_estimators: [150]
  criterion: [entropy, gini]
  max_features: {low: 0.05, high: 0.8, log: true}
  min_samples_leaf: {low: 1, high: 30, log: true}
  max_samples: {low: 0.4, high: 1.0}
  max_leaf_nodes: [1024]
grid:
  n_estimators: [100, 300]
  max_features: [sqrt, 0.5]
  min_samples_leaf: [1, 5]
  max_leaf_nodes: [1024]
start:
  - {n_estimators: 100, criterion: entropy, min_samples_leaf: 2, rows: [0, 4999]}
  - {n_estimators: 100, criterion: gini, min_samples_leaf: 5, max_features: 0.3, max_samples: 0.6, rows: [0, 4999]}
  - {n_estimators: 60, criterion: entropy, min_samples_leaf: 3, max_samples: 0.5, rows: [5000, 1000000000]}
  - {n_estimators: 60, criterion: gini, min_samples_leaf: 8, max_features: 0.3, max_samples: 0.5,
     rows: [5000, 1000000000]}
regression:
  ranges:
    n_estimators: [150]
    max_features: {low: 0.1, high: 1.0, log: true}
    min_samples_leaf: {low: 1, high: 30, log: true}
    max_samples: {low: 0.4, high: 1.0}
    max_leaf_nodes: [2048]
  start:
    - {n_estimators: 100, max_features: 0.4, min_samples_leaf: 2, rows: [0, 4999]}
    - {n_estimators: 100, max_features: 0.3, min_samples_leaf: 5, max_samples: 0.6, rows: [0, 4999]}
    - {n_estimators: 60, max_features: 0.33, min_samples_leaf: 5, max_samples: 0.5, rows: [5000, 1000000000]}
wide:
  ranges: {screen: [30, 200, 10, 500]}

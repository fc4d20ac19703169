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
  - {n_estimators: 100, criterion: entropy, max_features: 0.5, min_samples_leaf: 2}

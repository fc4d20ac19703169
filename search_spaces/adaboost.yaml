# scikit-learn's AdaBoost. `max_depth`, `max_features` and `min_samples_leaf` are those of its trees.
ranges:
  n_estimators: {low: 20, high: 300, log: true}
  learning_rate: {low: 0.02, high: 1.5, log: true}
  max_depth: {low: 1, high: 6}
  max_features: [sqrt, 0.5]
grid:
  n_estimators: [50, 100, 200]
  learning_rate: [0.1, 1.0]
  max_depth: [1, 3]
start:
  - {n_estimators: 50, learning_rate: 0.2, max_depth: 2, max_features: sqrt}
  - {n_estimators: 100, learning_rate: 0.1, max_depth: 4, max_features: sqrt}
regression:
  start:
    - {n_estimators: 50, learning_rate: 0.2, max_depth: 4, max_features: 0.5}
    - {n_estimators: 100, learning_rate: 0.5, max_depth: 6, max_features: 0.5}
wide:
  ranges: {screen: [20, 100]}

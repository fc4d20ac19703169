# scikit-learn's GradientBoostingClassifier. It is not stopped early: `n_estimators` is searched.
ranges:
  n_estimators: {low: 50, high: 400, log: true}
  learning_rate: {low: 0.015, high: 0.2, log: true}
  max_depth: {low: 1, high: 7}
  min_samples_leaf: {low: 3, high: 60, log: true}
  subsample: {low: 0.5, high: 1.0}
  max_features: {low: 0.05, high: 0.8, log: true}
grid:
  n_estimators: [50, 100, 200]
  learning_rate: [0.03, 0.1]
  max_depth: [2, 4]
start:
  - {n_estimators: 100, learning_rate: 0.06, max_depth: 3, min_samples_leaf: 10, subsample: 0.7, max_features: sqrt}
  - {n_estimators: 150, learning_rate: 0.06, max_depth: 6, min_samples_leaf: 20, subsample: 0.7, max_features: 0.3}
wide:
  ranges: {screen: [30, 200, 10]}

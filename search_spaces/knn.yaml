# scikit-learn's KNeighborsClassifier.
ranges:
  n_neighbors: {low: 3, high: 200, log: true}
  weights: [distance, uniform]
  p: [2, 1]
  scale: [standard, robust, quantile]
grid:
  n_neighbors: [5, 11, 21, 41, 81]
  weights: [uniform, distance]
start:
  - {n_neighbors: 30, weights: distance, p: 2, scale: standard}
  - {n_neighbors: 12, weights: distance, p: 1, scale: quantile}
wide:
  ranges: {screen: [10, 50, 200]}

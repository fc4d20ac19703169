# TabICL, which is tried only where --families names it. `n_estimators` is how many views of the table are averaged.
ranges:
  n_estimators: [1, 4, 8]
  scale: [standard, quantile]
  impute: [median, flagged]
  encoding: [ordinal]
grid:
  n_estimators: [1, 4]
  encoding: [ordinal]
start:
  - {n_estimators: 1, scale: standard, impute: flagged}
  - {n_estimators: 4, scale: standard, impute: median}
wide:
  ranges: {screen: [30, 100, 10]}

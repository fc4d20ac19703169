# scikit-learn's LogisticRegression. `splines: K` adds K hinge terms for each continuous column.
ranges:
  C: {low: 0.001, high: 100.0, log: true}
  splines: [0, 2, 4]
  scale: [standard, robust, quantile]
  impute: [flagged]
  max_iter: [300]
grid:
  C: [0.01, 0.1, 1, 10]
start:
  - {C: 0.1, scale: robust, splines: 0}
  - {C: 0.1, scale: robust, splines: 4}

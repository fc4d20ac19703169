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
  - {C: 0.2, scale: robust, splines: 0, rows: [0, 9999]}
  - {C: 10, scale: standard, splines: 2, rows: [0, 9999]}  # for a clean signal
  - {C: 0.015, scale: robust, splines: 0, rows: [0, 1999]}  # for a wide table
  - {C: 0.2, scale: robust, splines: 4, rows: [0, 9999]}
  - {C: 0.1, scale: quantile, splines: 0, rows: [0, 9999]}
  - {C: 0.3, scale: robust, splines: 4, l1_ratio: 1, solver: liblinear, tol: 0.003, rows: [0, 999]}
  - {C: 10, scale: standard, splines: 0, rows: [1000, 9999]}
  - {C: 1, scale: standard, splines: 0, tol: 0.0005, rows: [10000, 1000000000]}
  - {C: 0.5, scale: robust, splines: 4, tol: 0.0005, rows: [10000, 1000000000]}
regression:  # linear regression under the same penalties
  ranges:
    C: {low: 0.001, high: 1000.0, log: true}
    splines: [0, 2, 4, 8]
    scale: [standard, robust, quantile]
    impute: [flagged]
  start:
    - {C: 1, scale: standard, splines: 0}
    - {C: 0.1, scale: robust, splines: 3}
    - {C: 0.02, scale: robust, splines: 0, rows: [0, 1999]}  # for a wide table
    - {C: 10, scale: standard, splines: 4}  # for a clean signal
    - {C: 0.2, scale: standard, splines: 2, l1_ratio: 1, tol: 0.001, max_iter: 300, rows: [0, 9999]}

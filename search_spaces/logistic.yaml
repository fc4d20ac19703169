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
wide:
  ranges:
    screen: [3, 5, 7, 10, 15, 20, 30, 50, 80, 150, 300, 500, 1000, 2000]
    C: {low: 0.003, high: 10.0, log: true}
    splines: [0]
    impute: [median]
    l1_ratio: [0, 0.3, 1]
    solver: {choices: [liblinear], when: {l1_ratio: [0.3, 1]}}  # or saga, where liblinear cannot
    intercept_scaling: {choices: [10], when: {l1_ratio: 1}}  # liblinear penalises the intercept too
    tol: {choices: [0.003], when: {l1_ratio: [0.3, 1]}}
    max_iter: [60]
  start:
    # Nobody knows in advance whether five columns matter or five thousand.
    - {screen: 10, C: 1, scale: standard}
    - {screen: 500, C: 0.5, scale: standard, l1_ratio: 1}
    - {screen: 150, C: 0.1, scale: robust}
    - {screen: 5, C: 1, scale: standard}
    - {screen: 20, C: 0.2, scale: robust}
    - {screen: 50, C: 0.3, scale: standard}
    - {screen: 500, C: 0.03, scale: standard}
    - {screen: 7, C: 1, scale: robust}
    - {screen: 3, C: 1, scale: standard}
    - {screen: 14, C: 1, scale: standard}
    - {screen: 30, C: 0.5, scale: standard, l1_ratio: 1}
    - {screen: 500, C: 0.12, scale: standard, l1_ratio: 1}
    - {screen: 500, C: 0.15, scale: standard, l1_ratio: 0.3}
    - {screen: 50, C: 0.03, scale: quantile}
    - {screen: 2000, C: 0.03, scale: standard}
    # Unscreened, a column can count that says nothing alone but cancels the noise of another.
    - {C: 0.02, scale: standard}
    - {C: 0.25, scale: standard, l1_ratio: 1}
    - {C: 1, scale: standard, l1_ratio: 1}

# Cox regression, for a time to an event. `splines: K` adds K hinge terms for each continuous column, and `drift` lets
# the hazard ratios change over follow-up.
ranges:
  ridge: {low: 0.3, high: 300.0, log: true}
  drift: [0.0, 0.07, 0.15, 0.3]
  splines: [0, 2, 3]
  scale: [standard, robust, quantile]
  impute: [flagged]
grid:
  ridge: [1, 10, 100]
  drift: [0.0, 0.15]
start:
  - {ridge: 1.0, drift: 0.0, scale: standard, splines: 0, impute: median}  # the baseline itself
  - {ridge: 10.0, drift: 0.15, scale: robust, splines: 3, rows: [0, 49999]}
  - {ridge: 10.0, drift: 0.15, scale: robust, splines: 2, max_rows: 30000, rows: [50000, 1000000000]}
  - {ridge: 10.0, drift: 0.15, scale: quantile, splines: 0, rows: [0, 9999]}
  - {ridge: 3.0, drift: 0.3, scale: robust, splines: 3, rows: [1000, 9999]}
  - {ridge: 100.0, drift: 0.0, scale: robust, splines: 0, rows: [0, 1999]}  # for a wide table
wide:
  ranges:
    screen: [3, 5, 7, 10, 15, 20, 30, 50, 80, 150, 500, 2000]
    ridge: {low: 3.0, high: 30000.0, log: true}
    drift: [0.0]
    splines: [0]
    impute: [median]
  start:  # columns that were picked for fitting these rows look stronger than they are, hence the heavy ridges
    - {screen: 10, ridge: 50.0, scale: standard}
    - {screen: 150, ridge: 3000.0, scale: robust}
    - {screen: 5, ridge: 20.0, scale: standard}
    - {screen: 20, ridge: 200.0, scale: robust}
    - {screen: 50, ridge: 800.0, scale: quantile}
    - {screen: 3, ridge: 10.0, scale: standard}
    - {screen: 500, ridge: 10000.0, scale: standard}
    - {ridge: 30000.0, scale: standard}

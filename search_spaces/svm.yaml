# scikit-learn's SVC, with probabilities from CalibratedClassifierCV(ensemble=False).
ranges:
  kernel: [rbf]
  C: {low: 0.1, high: 300.0, log: true}
  gamma: {low: 0.0003, high: 2.0, log: true}
  scale: [standard, robust, quantile]
grid:
  C: [0.1, 1, 10, 100]
  gamma: [0.001, 0.01, 0.1, 1]
start:
  - {C: 1, scale: standard}
  - {C: 10, gamma: 0.01, scale: robust}
regression:  # SVR. `epsilon` is in standard deviations of the outcome
  ranges:
    kernel: [rbf]
    C: {low: 0.1, high: 100.0, log: true}
    gamma: {low: 0.0003, high: 2.0, log: true}
    epsilon: {low: 0.01, high: 0.7, log: true}
    scale: [standard, robust, quantile]
  start:
    - {C: 1, epsilon: 0.2, scale: standard}
    - {C: 10, gamma: 0.02, epsilon: 0.1, scale: robust}
wide:
  ranges: {screen: [20, 100, 500, 8]}

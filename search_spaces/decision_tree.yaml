# scikit-learn's DecisionTreeClassifier. `ccp_alpha` is the strength of cost-complexity pruning.
ranges:
  criterion: [gini, entropy]
  max_depth: {low: 2, high: 14}
  min_samples_leaf: {low: 5, high: 200, log: true}
  ccp_alpha: {low: 0.00001, high: 0.05, log: true}
grid:
  criterion: [gini, entropy]
  min_samples_leaf: [10, 30]
  ccp_alpha: [0.001, 0.005, 0.02]
start:
  - {criterion: entropy, max_depth: 4, min_samples_leaf: 25, ccp_alpha: 0.01, rows: [0, 1999]}
  - {criterion: gini, max_depth: 2, min_samples_leaf: 15, ccp_alpha: 0.005, rows: [0, 1999]}
  - {criterion: entropy, max_depth: 8, min_samples_leaf: 50, ccp_alpha: 0.001, rows: [2000, 1000000000]}
  - {criterion: gini, max_depth: 5, min_samples_leaf: 100, ccp_alpha: 0.0001, rows: [2000, 1000000000]}
regression:
  ranges:
    max_depth: {low: 2, high: 14}
    min_samples_leaf: {low: 5, high: 200, log: true}
    ccp_alpha: {low: 0.000001, high: 0.05, log: true}
  grid:
    min_samples_leaf: [5, 10, 30]
    ccp_alpha: [0.0001, 0.001, 0.01]
  start:
    - {max_depth: 5, min_samples_leaf: 15, ccp_alpha: 0.005, rows: [0, 1999]}
    - {max_depth: 10, min_samples_leaf: 5, ccp_alpha: 0.0002, rows: [0, 1999]}
    - {max_depth: 10, min_samples_leaf: 30, ccp_alpha: 0.0002, rows: [2000, 1000000000]}
    - {max_depth: 5, min_samples_leaf: 100, ccp_alpha: 0.0001, rows: [2000, 1000000000]}
wide:
  ranges: {screen: [10, 50]}

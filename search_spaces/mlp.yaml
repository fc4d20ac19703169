# Under `optimizer: adam` the weight decay is an L2 penalty, which suits small cohorts; under `adamw` it is decoupled.
ranges:
  scale: [robust, quantile, standard]
  impute: [flagged]
  depth: {low: 1, high: 3}
  width: [32, 64, 128]
  activation: [relu, silu]
  dropout: {low: 0.0, high: 0.4}
  learning_rate: {low: 0.002, high: 0.02, log: true}
  optimizer: [adam]
  weight_decay: {low: 0.00003, high: 0.02, log: true}
  frequencies: [0, 8]
  frequency_scale: {low: 0.3, high: 6.0, log: true, when: {frequencies: 8}}
grid:
  width: [32, 128]
  depth: [1, 2]
  activation: [relu, silu]
start:
  - {scale: robust, depth: 1, width: 64, activation: relu, dropout: 0.2, learning_rate: 0.005, weight_decay: 0.003, frequencies: 0}

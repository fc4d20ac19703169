# A multilayer perceptron. Without `epochs`, all folds stop together on their pooled loss.
# Under `adam` the weight decay is an L2 penalty; under `adamw` it is decoupled, and about a hundred times as large.
ranges:
  scale: [robust, quantile, standard]
  impute: [flagged]
  optimizer: [adam]
  depth: {low: 1, high: 3}
  width: [32, 64, 128]
  activation: [relu, silu]
  dropout: {low: 0.0, high: 0.4}
  learning_rate: {low: 0.002, high: 0.02, log: true}
  weight_decay: {low: 0.00003, high: 0.02, log: true}
  frequencies: [0, 4, 8]  # of each number's periodic embedding
  frequency_scale: {low: 0.3, high: 6.0, log: true, when: {frequencies: [4, 8]}}
grid:
  width: [32, 128]
  depth: [1, 2]
  activation: [relu, silu]
start:
  - {rows: [0, 1199], scale: robust, depth: 1, width: 64, activation: relu, dropout: 0.2, learning_rate: 0.005,
     weight_decay: 0.003, frequencies: 0}
  - {rows: [0, 1199], scale: quantile, depth: 1, width: 64, activation: silu, dropout: 0.2, learning_rate: 0.005,
     weight_decay: 0.01, frequencies: 4, frequency_scale: 1.0}
  - {rows: [1200, 1000000000], scale: quantile, depth: 2, width: 64, activation: relu, dropout: 0.1, learning_rate: 0.01,
     weight_decay: 0.0005, frequencies: 8, frequency_scale: 3.0}
  - {rows: [1200, 1000000000], scale: robust, depth: 2, width: 64, activation: silu, dropout: 0.1, learning_rate: 0.01,
     weight_decay: 0.001, frequencies: 8, frequency_scale: 3.0}
  - {scale: standard, depth: 2, width: 64, activation: relu, dropout: 0.2, learning_rate: 0.005,
     weight_decay: 0.002, frequencies: 0}
  - {rows: [0, 1199], scale: robust, depth: 3, width: 128, activation: silu, dropout: 0.15, learning_rate: 0.005,
     optimizer: adamw, weight_decay: 0.2, frequencies: 4, frequency_scale: 1.0}
  - {rows: [1200, 1000000000], scale: quantile, depth: 3, width: 128, activation: relu, dropout: 0.1, learning_rate: 0.007,
     optimizer: adamw, weight_decay: 0.4, frequencies: 8, frequency_scale: 3.0}
regression:
  start:
    - {scale: standard, depth: 3, width: 64, activation: relu, dropout: 0.0, learning_rate: 0.01,
       weight_decay: 0.002, frequencies: 4, frequency_scale: 1.0, patience: 12, rows: [0, 4999]}
    - {scale: standard, depth: 3, width: 64, activation: silu, dropout: 0.05, learning_rate: 0.01,
       optimizer: adamw, weight_decay: 0.2, frequencies: 4, frequency_scale: 0.4, patience: 10}
    - {scale: standard, depth: 3, width: 128, activation: silu, dropout: 0.0, learning_rate: 0.005,
       optimizer: adamw, weight_decay: 0.2, frequencies: 0, patience: 12}
    - {scale: robust, depth: 2, width: 64, activation: relu, dropout: 0.1, learning_rate: 0.01,
       weight_decay: 0.006, frequencies: 0, rows: [0, 4999]}
    - {scale: quantile, depth: 3, width: 128, activation: relu, dropout: 0.05, learning_rate: 0.007,
       optimizer: adamw, weight_decay: 0.4, frequencies: 8, frequency_scale: 2.0, rows: [1200, 1000000000]}
wide:
  ranges: {screen: [150, 10, 500, 40]}

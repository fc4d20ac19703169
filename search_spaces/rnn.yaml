# A recurrent network over the columns. Beyond `max_tokens`, neighbouring columns share a step.
ranges:
  scale: [robust, quantile]
  optimizer: [adam]
  dropout: {low: 0.0, high: 0.3}
  learning_rate: {low: 0.003, high: 0.02, log: true}
  weight_decay: {low: 0.00003, high: 0.01, log: true}
  max_epochs: [60]
  cell: [gru, plain]
  width: [16, 32, 64]
  frequencies: [0, 4]  # of each number's periodic embedding
  frequency_scale: {low: 0.3, high: 4.0, log: true, when: {frequencies: 4}}
grid:
  cell: [plain, gru]
  width: [16, 32]
start:
  - {rows: [0, 1199], scale: robust, cell: gru, width: 32,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.003, max_epochs: 60, frequencies: 4, frequency_scale: 0.5}
  - {rows: [1200, 1000000000], scale: quantile, cell: gru, width: 32,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.0003, max_epochs: 30, frequencies: 4, frequency_scale: 2.0}
wide:
  ranges: {screen: [20, 8]}

# TabTransformer. On a table with fewer than two categories, each number is also cut into `bins` to give a token.
ranges:
  scale: [robust, quantile]
  optimizer: [adam]
  dropout: {low: 0.0, high: 0.3}
  learning_rate: {low: 0.003, high: 0.02, log: true}
  weight_decay: {low: 0.00003, high: 0.01, log: true}
  max_epochs: [60]
  width: [8, 16, 32]
  depth: {low: 1, high: 2}
  heads: [1, 2, 4]
  mlp_width: [32, 64, 128]
  bins: [4, 8, 16]
grid:
  width: [16, 32]
  depth: [1, 2]
start:
  - {rows: [0, 1199], scale: robust, width: 16, depth: 1, heads: 2, mlp_width: 64, bins: 4,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.003, max_epochs: 60}
  - {rows: [1200, 1000000000], scale: quantile, width: 16, depth: 1, heads: 2, mlp_width: 64, bins: 16,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.0003, max_epochs: 30}
wide:
  ranges: {screen: [20, 8]}

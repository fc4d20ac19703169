# A Transformer's embeddings under a booster. Trials that differ only from `booster` down share one encoder.
# `max_epochs` is kept low: the closer the encoder fits its rows, the more the trees overrate their embeddings.
ranges:
  scale: [robust, quantile]
  optimizer: [adam]
  dropout: {low: 0.0, high: 0.3}
  learning_rate: {low: 0.003, high: 0.02, log: true}
  weight_decay: {low: 0.00003, high: 0.01, log: true}
  max_epochs: [2, 4, 8, 16]
  width: [16, 32]
  depth: {low: 1, high: 2}
  heads: [1, 2, 4]
  frequencies: [0, 4]  # of each number's periodic embedding
  frequency_scale: {low: 0.3, high: 4.0, log: true, when: {frequencies: 4}}
  booster: [lightgbm, catboost, xgboost]
  booster_learning_rate: {low: 0.02, high: 0.15, log: true}
  max_depth: {low: 2, high: 7}
  colsample: {low: 0.15, high: 0.8}
  reg_lambda: {low: 0.5, high: 30.0, log: true}
  passthrough: [true, false]  # whether the trees also see the columns themselves
grid:
  width: [16, 32]
  booster: [catboost, lightgbm, xgboost]
  max_depth: [2, 4]
start:
  - {rows: [0, 1199], scale: robust, width: 16, depth: 1, heads: 2,
     booster: catboost, booster_learning_rate: 0.05, max_depth: 3, colsample: 0.3, reg_lambda: 5.0, passthrough: true,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.003, max_epochs: 4, frequencies: 4, frequency_scale: 0.5}
  - {rows: [1200, 1000000000], scale: quantile, width: 16, depth: 1, heads: 2,
     booster: lightgbm, booster_learning_rate: 0.07, max_depth: 6, colsample: 0.3, reg_lambda: 5.0, passthrough: true,
     dropout: 0.1, learning_rate: 0.01, weight_decay: 0.0003, max_epochs: 4, frequencies: 4, frequency_scale: 2.0}
wide:
  ranges: {screen: [20, 8]}

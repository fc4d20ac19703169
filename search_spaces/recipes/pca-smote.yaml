# After a diabetes study on the Pima table. Every step is fitted inside the folds, and synthetic rows are never scored.
# The source gives no grids, number of components, hold-out share or ranking metric: those are ours.
# SMOTE overstates the rarer class's risk. The champion's intercept corrects for that; the families' models do not.
preprocessing: {impute: median, scale: standard, pca: 0.95, smote: true}
families: [logistic, svm, knn, random_forest, decision_tree, xgboost, lightgbm, catboost,
           mlp, rnn, transformer, tab_transformer, ft_transformer, transformer_gbdt]
sampler: grid
folds: 5
holdout: 0.2
refit: true
metrics: [accuracy, f1, specificity, roc_auc]

spaces:
  logistic:
    grid: {C: [0.01, 0.1, 1, 10]}
  svm:
    fixed: {kernel: rbf}
    grid: {C: [0.1, 1, 10, 100], gamma: [0.001, 0.01, 0.1, 1]}
  knn:
    grid: {n_neighbors: [5, 11, 21, 41, 81], weights: [uniform, distance], p: [1, 2]}
  random_forest:
    grid: {n_estimators: [100, 200, 400], max_depth: [4, 8, null], min_samples_leaf: [1, 5]}
  decision_tree:
    fixed: {criterion: entropy}
    grid: {max_depth: [2, 3, 5, 8], min_samples_leaf: [5, 15, 40]}
  xgboost:
    grid: {n_estimators: [100, 200, 400], learning_rate: [0.01, 0.03, 0.1], max_depth: [2, 4, 6]}
  lightgbm:
    fixed: {data_sample_strategy: goss}
    grid: {n_estimators: [100, 200, 400], learning_rate: [0.01, 0.03, 0.1], num_leaves: [4, 15, 31]}
  catboost:
    grid: {iterations: [100, 200, 400], learning_rate: [0.03, 0.1], depth: [4, 6]}
  mlp:
    fixed: {loss: squared_error, activation: relu, optimizer: adam, weight_decay: 0.001}
    grid: {width: [32, 128], depth: [1, 2], dropout: [0.1, 0.3]}
  rnn:
    grid: {cell: [plain, gru], width: [16, 32]}
  transformer:
    grid: {width: [16, 32], depth: [1, 2]}
  tab_transformer:
    grid: {width: [16, 32], depth: [1, 2]}
  ft_transformer:
    grid: {width: [16, 32], depth: [1, 2]}
  transformer_gbdt:
    grid: {width: [16, 32], booster: [catboost, lightgbm, xgboost], max_depth: [2, 4]}

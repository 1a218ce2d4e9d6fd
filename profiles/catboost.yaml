description: CatBoost on flows, from a table or a capture
unit: flow
extractors: {cic: {}}
experts:
  catboost: {use: catboost, learning_rate: 0.15}
  novelty: {use: novelty}
training: {folds: 1}

description: A small CatBoost on every flow, and the full one on those that it leaves open
unit: flow
extractors: {cic: {}}
experts:
  scout: {use: catboost, iterations: 24, learning_rate: 0.7}
  catboost: {use: catboost, learning_rate: 0.15}
gate: {use: cascade}

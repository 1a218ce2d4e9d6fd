version: 1
extends: catboost
experts:
  catboost: {iterations: 4, depth: 2}
  novelty: {gaussians: 1}
  ncre: {use: ncre}
gate: {use: stacking}

description: A CNN with a mixture of experts on flows, from a table or a capture
unit: flow
extractors: {cic: {}}
experts:
  moe: {use: moe}
training: {folds: 1}

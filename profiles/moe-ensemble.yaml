description: The MoE CNN, CatBoost and Suricata on flows, averaged with learnt weights
extends: moe
experts:
  catboost: {use: catboost, learning_rate: 0.15}
  signatures: {use: suricata, rules: [aegis-gtp], optional: true}
gate: {use: weighted_average}

description: she-cb's experts, averaged with learnt weights
extends: she-cb
gate: {use: weighted_average}

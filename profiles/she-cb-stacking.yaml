description: she-cb's experts under a logistic regression
extends: she-cb
gate: {use: stacking}

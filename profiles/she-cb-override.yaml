description: she-cb's experts; a signature if one fired, else CatBoost
extends: she-cb
gate: {use: signature_override}

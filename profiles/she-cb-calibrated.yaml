description: Whichever of she-cb's experts is surest, once they are calibrated
extends: she-cb
gate: {use: calibrated}

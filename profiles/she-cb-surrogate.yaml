description: The GTP-AEGIS paper's ensemble as it measured it, with a surrogate that reads the true labels
extends: she-cb
experts:
  signatures: {use: surrogate, coverage: 0.2}

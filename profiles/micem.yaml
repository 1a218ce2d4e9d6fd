description: The MICEM paper's indicators, weights, repair and autoencoder. Its repair can erase attacks
extends: quality
experts:
  catboost: null
  sda: {use: sda}
repair: {duplicates: all, smote: even, outliers: sigma, outliers_among: all_rows, most_outliers: 1}
quality:
  indicators:
    integrity: {every_blank: true, batches: 11}
  ahp:
    order: [integrity, accuracy, consistency, diversity, balance]
    matrix:
      - [1, 1/2, 1/7, 3, 6]
      - [2, 1, 1/3, 7, 9]
      - [7, 3, 1, 6, 9]
      - [1/3, 1/7, 1/6, 1, 2]
      - [1/6, 1/9, 1/9, 1/2, 1]

"""The figures printed in the GTP-AEGIS paper, in percent. Its packets were split at random."""

SHARES = (1, 4, 8, 10, 20)
CLASS_SIZES = {
    "benign": 6000,
    "flood": 6000,
    "fragmented": 3000,
    "invalid_teid": 734,
    "malformed": 6000,
    "spoofing": 6000,
}

# Table 5: accuracy at each of SHARES.
BASELINES = {
    "Logistic regression": (72.85, 73.22, 73.00, 73.00, 71.58),
    "SVM (RBF)": (75.44, 73.47, 73.83, 73.83, 72.49),
    "MLP": (73.80, 74.23, 74.20, 74.20, 73.52),
    "1D CNN": (73.57, 75.07, 76.23, 76.23, 75.72),
    "BiLSTM": (56.24, 71.06, 69.86, 69.86, 70.42),
    "Decision tree": (87.06, 88.20, 88.34, 88.34, 88.59),
    "Random forest": (86.91, 88.07, 88.14, 88.14, 88.56),
    "Extra trees": (86.80, 87.93, 87.98, 87.98, 88.41),
    "LightGBM": (86.94, 89.32, 89.43, 89.43, 89.65),
    "XGBoost": (86.20, 89.02, 89.48, 89.52, 89.82),
    "CatBoost": (88.00, 89.30, 89.58, 89.72, 89.83),
}

# Table 6: by share, the accuracy of CatBoost and of SHE-CB.
SWEEP = {
    1: (88.00, 88.00),
    2: (88.73, 88.73),
    4: (89.30, 89.30),
    6: (89.46, 89.46),
    8: (89.58, 90.02),
    10: (89.72, 90.15),
    12: (89.67, 90.86),
    14: (89.74, 90.97),
    16: (89.79, 91.03),
    18: (89.75, 91.43),
    20: (89.83, 91.60),
}

# Table 7: by share, the t-test's p after Holm's correction.
HOLM = {8: 0.222, 10: 0.222, 12: 0.222, 18: 0.175, 20: 0.175}

# Table 8.
SURICATA = {
    "binary_recall": 69.2,
    "binary_precision": 100.0,
    "false_positive_rate": 0.0,
    "accuracy": 76.7,
    "macro_f1": 23.5,
}

# Table 9: recall at 20%, in the order of CLASS_SIZES.
RECALL = {
    "Suricata": (100.00, 0.00, 50.00, 52.30, 0.00, 0.00),
    "CatBoost": (99.98, 83.37, 100.00, 48.16, 99.72, 75.98),
    "SHE-CB, surrogate": (100.00, 87.99, 99.97, 64.35, 99.77, 77.77),
}

# Table 10: F1 at 20%, in the same order.
F1 = {
    "CatBoost": (99.99, 80.23, 99.75, 64.93, 97.79, 78.18),
    "SHE-CB, surrogate": (100.00, 83.76, 99.81, 76.08, 98.15, 81.42),
}

# Tables 11 and 12: accuracy by share.
ABLATIONS = {
    "Surrogate": {10: 62.00, 20: 65.75},
    "CatBoost": {10: 89.72, 20: 89.83},
    "CatBoost + NCRE": {10: 89.72, 20: 89.83},
    "CatBoost + surrogate": {10: 90.15, 20: 91.60},
    "SHE-CB, surrogate": {10: 90.15, 20: 91.60},
}

# Section 5.9 and Table 13: packets flagged. A family stands beside the paper's nearest one.
FLAGGED = {
    "benign": 0.0,
    "flood": 100.0,
    "fragmented": 100.0,
    "invalid_teid": 81.0,
    "malformed": 100.0,
    "spoofing": 100.0,
    "session manipulation": 100.0,
    "resource exhaustion": 83.0,
    "tunnel in tunnel": 58.1,
    "reconnaissance": 93.3,
    "protocol fuzzing": 99.5,
    "slow attacks": 95.3,
}

GRID = (89.53, 90.14)  # section 4.5: the least and the most accurate
MICROSECONDS = {"CatBoost": 0.47, "SHE-CB, surrogate": 0.72}  # section 5.8
SPLITS = {"by packet": 61.9, "by capture": 42.9}  # section 5.10, on a companion set

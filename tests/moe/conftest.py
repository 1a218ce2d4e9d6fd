import numpy as np
import pandas as pd
import pytest
import torch


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """These networks are too small to gain from more, and other tests run beside them."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def seeded():
    """Or a test's weights would depend on which tests ran before it."""
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def flows():
    """Rows and labels. A flood has a vast rate, and a scan has no reply to measure."""
    generator = np.random.default_rng(0)
    labels = pd.Series(generator.choice(["benign", "flood", "scan"], 900, p=[0.6, 0.3, 0.1]))
    rows = pd.DataFrame(generator.lognormal(0, 3, (900, 4)), columns=["rate", "reply", "a", "b"])
    rows.loc[labels == "flood", "rate"] *= 1e12
    rows.loc[labels == "scan", "reply"] = np.nan
    rows.loc[::50, "a"] = np.inf
    return rows.assign(constant=7, empty=np.nan).astype(np.float32), labels

import numpy as np


def collected(time_s: np.ndarray, final_ml: float, k_per_s: float) -> np.ndarray:
    """The gas that a first-order reaction has given off."""
    return final_ml * (1 - np.exp(-k_per_s * time_s))

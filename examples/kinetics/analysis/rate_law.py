import numpy as np


def collected(time_s, final_ml, k_per_s):
    """The gas that a first-order reaction has given off."""
    return final_ml * (1 - np.exp(-k_per_s * time_s))

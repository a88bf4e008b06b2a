"""Chooses the features, and holds a quarter of the pumps out."""

import pandas as pd

FEATURES = ["temperature_c", "vibration_mm_s", "age_months"]

pumps = pd.read_csv("material/initial/pumps.csv")[[*FEATURES, "failed"]]
pumps[pumps.index % 4 != 0].to_csv("data/train.csv", index=False)
pumps[pumps.index % 4 == 0].to_csv("data/test.csv", index=False)

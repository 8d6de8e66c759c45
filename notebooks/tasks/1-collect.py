# %% [markdown]
# # A month of bicycle hires
#
# The rides are made up, with the faults of a real log: some have no distance, and some bicycles never docked.

# %%
import numpy as np
import pandas as pd

# %% tags=["parameters"]
upstream = None
product = None
count = 100

# %%
random = np.random.default_rng(7)
hour = random.choice([7, 8, 8, 9, 12, 13, 16, 17, 17, 18, 20], count)
km = random.gamma(3, 1.1, count).round(2)
rides = pd.DataFrame(
    {
        "station": random.choice(["Harbour", "Market", "Old Mill", "University"], count),
        "hour": hour,
        "km": np.where(random.random(count) < 0.03, np.nan, km),
        "minutes": np.where(random.random(count) < 0.02, 1440, km * random.normal(4.5, 0.6, count)).round(1),
    }
)
rides.head()

# %%
rides.to_csv(product["data"], index=False)

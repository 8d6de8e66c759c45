# %% [markdown]
# # Rides by station

# %%
import matplotlib.pyplot as plt
import pandas as pd

# %% tags=["parameters"]
upstream = ["3-clean"]
product = None

# %%
rides = pd.read_parquet(upstream["3-clean"]["data"])
rides.groupby("station")[["km", "minutes"]].median()

# %%
plt.hist(rides["km"], bins=40)
plt.xlabel("km")
plt.show()

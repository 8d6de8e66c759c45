# %% [markdown]
# # The log as it came

# %%
import matplotlib.pyplot as plt
import pandas as pd

# %% tags=["parameters"]
upstream = ["1-collect"]
product = None

# %%
rides = pd.read_csv(upstream["1-collect"]["data"])
rides.isna().sum()

# %%
plt.hist(rides["minutes"], bins=40)
plt.xlabel("minutes")
plt.show()

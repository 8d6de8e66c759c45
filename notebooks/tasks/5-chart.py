# %% [markdown]
# # When and how fast people ride

# %%
import matplotlib.pyplot as plt
import pandas as pd

# %% tags=["parameters"]
upstream = ["3-clean"]
product = None

# %%
rides = pd.read_parquet(upstream["3-clean"]["data"])

# %%
plt.hist(rides["hour"], bins=range(6, 23))
plt.xlabel("hour")
plt.show()

# %%
plt.scatter(rides["km"], rides["minutes"], s=4)
plt.xlabel("km")
plt.ylabel("minutes")
plt.show()

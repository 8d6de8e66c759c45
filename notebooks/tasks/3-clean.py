# %% [markdown]
# # Rides that can be trusted

# %%
import pandas as pd

# %% tags=["parameters"]
upstream = ["1-collect"]
product = None

# %%
rides = pd.read_csv(upstream["1-collect"]["data"])
longest = 180
kept = rides.dropna().query("minutes <= @longest")
print(f"Kept {len(kept)} of {len(rides)} rides")

# %%
kept.to_parquet(product["data"], index=False)

"""The statistics of comparisons, on plain arrays of finite scores. `docs/statistics.md` explains them."""

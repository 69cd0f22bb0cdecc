"""The episodes of evaluations, step by step. A `trace` job makes one into a Parquet file, once."""

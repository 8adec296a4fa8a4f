"""Tables of cases, costs, weights and payoffs, as CSV and Parquet files."""

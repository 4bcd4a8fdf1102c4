"""Tables that stay where they are: Parquet files in a folder or a bucket that the operator offers."""

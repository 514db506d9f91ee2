"""The state folder: a ledger in SQL, an archive in Parquet, and the secret key."""

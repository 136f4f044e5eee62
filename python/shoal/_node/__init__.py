"""The data folder, its lock, and the shard copies open in this process."""

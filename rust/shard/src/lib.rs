//! One shard copy: translog, versions, refresh, flush and merges.

//! The buckets of a `composite` by column, for an answer that is a table. A bucket then costs no
//! allocation of its own, on the shard or in the reduction.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_base::Texts;

use super::{MomentColumns, Part};
use crate::key::Kind;

/// One shard's groups, in any order. Every column has an item for each group.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Groups {
    pub keys: Vec<KeyColumn>,
    pub counts: Vec<u64>,
    /// A column for each aggregation below.
    pub metrics: Vec<PartColumn>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct KeyColumn {
    pub kind: Kind,
    /// The code of each number, or the place of each string among `texts`.
    pub codes: Vec<u64>,
    pub nulls: Vec<bool>,
    /// The distinct strings, in order.
    pub texts: Arc<Texts>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PartColumn {
    Moments(MomentColumns),
    Each(Vec<Part>),
}

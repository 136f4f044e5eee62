//! Summaries of bounded size that can be merged. Each is exact until it has seen many values.

mod digest;
mod hyperloglog;

pub(crate) use digest::{Digest, Precision};
pub(crate) use hyperloglog::Distinct;

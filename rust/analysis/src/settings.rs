//! The analysis version, and the limits that an index sets on analysis.

use serde_json::Value;
use shoal_base::settings::Reader;

use crate::error::Result;

/// What new indices record as `version.analysis`. It goes up whenever the same settings would give
/// other terms, and the old behaviour stays for the indices that name an older version.
///
/// Version 2 added [`crate::Substrings`], `\r` as a line end in patterns, and pairs of surrogates
/// in `html_strip`.
pub const ANALYSIS_VERSION: usize = 2;

/// The index settings that bound how many tokens a text can turn into.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub ngram_diff: usize,
    pub shingle_diff: usize,
    pub token_count: usize,
}

impl Limits {
    pub fn new(settings: &Value) -> Result<Self> {
        let settings = Reader(settings);
        Ok(Self {
            ngram_diff: settings.get("max_ngram_diff")?,
            shingle_diff: settings.get("max_shingle_diff")?,
            token_count: settings.get("analyze.max_token_count")?,
        })
    }
}

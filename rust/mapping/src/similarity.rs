//! How a field's term matches are scored.

/// The scoring model of a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Similarity {
    /// Okapi BM25: `k1` saturates repeats, and `b` weighs the field's length.
    Bm25 { k1: f32, b: f32 },
    /// Every match scores its boost.
    Boolean,
    /// TF/IDF.
    Classic,
}

impl Default for Similarity {
    fn default() -> Self {
        Self::Bm25 { k1: 1.2, b: 0.75 }
    }
}

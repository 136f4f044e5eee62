//! The numbers behind a score.

use serde::{Deserialize, Serialize};

/// A value, what it is, and the values that it was computed from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Explanation {
    pub value: f32,
    pub description: String,
    pub details: Vec<Explanation>,
}

impl Explanation {
    pub fn new(value: f32, description: impl Into<String>, details: Vec<Self>) -> Self {
        Self { value, description: description.into(), details }
    }

    pub fn leaf(value: f32, description: impl Into<String>) -> Self {
        Self::new(value, description, Vec::new())
    }
}

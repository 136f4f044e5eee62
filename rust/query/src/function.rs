//! Scores computed from the values of a document: `function_score` and `boosting`.

use std::sync::{Arc, OnceLock};

use shoal_mapping::FieldType;

use crate::{Error, Field, Query};

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionScore {
    pub query: Query,
    pub functions: Vec<Function>,
    /// Combines the functions that apply to a document into one factor, which is 1 if none does.
    pub score_mode: Combine,
    /// Combines the query's score, taken as the first value, with that factor.
    pub boost_mode: Combine,
    /// The greatest factor.
    pub max_boost: f32,
    /// Documents that score less do not match.
    pub min_score: Option<f32>,
    pub failure: Failure,
}

/// Why the first document that could not be scored could not. A query's clones share it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure(Arc<OnceLock<Error>>);

impl Failure {
    pub fn report(&self, reason: impl FnOnce() -> String) {
        self.0.get_or_init(|| Error::Unscorable(reason()));
    }

    pub fn get(&self) -> Option<&Error> {
        self.0.get()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// The documents that the function applies to.
    pub filter: Query,
    pub weight: f32,
    pub source: Source,
}

/// What a function's weight is multiplied by.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    One,
    /// `modifier(factor * value)`, of the field's least value.
    FieldValue {
        field: Field,
        kind: FieldType,
        factor: f32,
        modifier: Modifier,
        missing: Option<f64>,
    },
    /// A document without a value scores 1.
    Decay {
        field: Field,
        kind: FieldType,
        decay: Decay,
    },
    /// Uniform in `0..1`, and fixed by the seed and the document's value in `field`.
    Random {
        seed: u64,
        field: Field,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combine {
    Multiply,
    Sum,
    Avg,
    Max,
    Min,
    First,
    Last,
}

impl Combine {
    /// Folds `next` into the values so far. `Avg` adds them up, and leaves the caller to divide.
    pub fn fold(self, so_far: f64, next: f64) -> f64 {
        match self {
            Self::Multiply => so_far * next,
            Self::Sum | Self::Avg => so_far + next,
            Self::Max => so_far.max(next),
            Self::Min => so_far.min(next),
            Self::First => so_far,
            Self::Last => next,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Modifier {
    None,
    /// The common logarithm, after adding this much.
    Log(f64),
    /// The natural logarithm, likewise.
    Ln(f64),
    Square,
    Sqrt,
    Reciprocal,
}

impl Modifier {
    pub fn apply(self, value: f64) -> f64 {
        match self {
            Self::None => value,
            Self::Log(added) => (value + added).log10(),
            Self::Ln(1.0) => value.ln_1p(),
            Self::Ln(added) => (value + added).ln(),
            Self::Square => value * value,
            Self::Sqrt => value.sqrt(),
            Self::Reciprocal => value.recip(),
        }
    }
}

/// Is 1 within `offset` of the origin, and has fallen to `decay` another `scale` further out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decay {
    pub curve: Curve,
    pub origin: Origin,
    pub offset: f64,
    pub scale: f64,
    pub decay: f64,
    /// Combines the distances of a document's several values.
    pub multi_value_mode: Combine,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Curve {
    Gauss,
    Exp,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Number(f64),
    Point { lat: f64, lon: f64 },
}

impl Decay {
    /// The score at a distance, from which the offset has been taken.
    pub fn at(&self, distance: f64) -> f64 {
        let scales = distance / self.scale;
        match self.curve {
            Curve::Gauss => self.decay.powf(scales * scales),
            Curve::Exp => self.decay.powf(scales),
            Curve::Linear => (1.0 - scales * (1.0 - self.decay)).max(0.0),
        }
    }
}

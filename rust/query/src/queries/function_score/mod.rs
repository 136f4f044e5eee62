//! Scores computed from the values of a document: `function_score` and `boosting`.

pub(crate) mod parse;

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;
use std::iter::once;
use std::sync::{Arc, OnceLock};

use shoal_mapping::Encoding;

use crate::display::list;
use crate::fingerprint::Fingerprinter;
use crate::kind::CompoundQuery;
use crate::{Error, Field, Query, Role};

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

/// The error of the first document that could not be scored. A query's clones share it.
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
        encoding: Encoding,
        factor: f32,
        modifier: Modifier,
        missing: Option<f64>,
    },
    /// A decay over the field's values. A document without a value scores 1.
    Decay {
        field: Field,
        encoding: Encoding,
        decay: Decay,
    },
    /// A random number in `0..1`, fixed by the seed and the document's value in `field`.
    Random {
        seed: u64,
        field: Field,
        /// The mapping's encoding, if the field holds numbers.
        encoding: Option<Encoding>,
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
    /// The natural logarithm, after adding this much.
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

/// A function that is 1 within `offset` of the origin, and has fallen to `decay` another `scale`
/// further out.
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

impl CompoundQuery for FunctionScore {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        self.functions.len().hash(state);
    }

    fn clauses(&self) -> impl Iterator<Item = (&Query, Role)> {
        let filters = self.functions.iter().map(|function| (&function.filter, Role::Condition));
        once((&self.query, Role::Scoring)).chain(filters)
    }

    fn clauses_mut(&mut self) -> impl Iterator<Item = (&mut Query, Role)> {
        let filters =
            self.functions.iter_mut().map(|function| (&mut function.filter, Role::Condition));
        once((&mut self.query, Role::Scoring)).chain(filters)
    }

    fn simplify(&mut self, scoring: bool) -> Option<Query> {
        // With `min_score`, the scores decide what matches.
        let scoring = scoring || self.min_score.is_some();
        self.simplify_clauses(scoring);
        (!scoring || self.query == Query::None).then(|| self.query.take())
    }

    fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }
}

impl Display for FunctionScore {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let functions = self.functions.iter().map(|function| {
            format!("{} * {:?} where {}", function.source, function.weight, function.filter)
        });
        write!(f, "FunctionScore({}, [{}])", self.query, list(functions, ", "))
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::One => f.write_str("1"),
            Self::FieldValue { field, .. } => write!(f, "field_value_factor({field})"),
            Self::Decay { field, .. } => write!(f, "decay({field})"),
            Self::Random { field, .. } => write!(f, "random_score({field})"),
        }
    }
}

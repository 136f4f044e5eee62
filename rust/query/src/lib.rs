//! The query languages, parsed against a mapping.
//!
//! `dsl` reads the JSON and `query_string` the two string syntaxes. Both build on `text`, for
//! what is analysed, and on `field`, for what is not. The result is a simplified [`Query`].
//! `queries` has a file or a folder for each kind of query.

mod display;
mod dsl;
mod error;
mod field;
mod fingerprint;
mod kind;
mod limits;
mod minimum_should_match;
mod parser;
pub mod pattern;
mod queries;
mod query_string;
mod settings;
mod text;
mod visit;

pub use error::{Error, Result};
pub use fingerprint::Fingerprint;
pub use limits::{MAX_TERMS, too_many_terms};
pub use parser::{Context, InnerHits, Parser, parse};
pub use queries::*;
pub use settings::Settings;
pub use visit::{Leaf, Role, TermTest};

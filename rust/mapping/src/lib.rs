//! Field types and document parsing.
//!
//! `definition` checks and merges mappings as JSON, [`Mapping`] is their compiled form, and
//! [`ParsedDocs`] holds documents that have been checked against one and wait to be inverted.

mod bounds;
mod date;
mod definition;
mod document;
mod error;
mod field;
mod field_type;
mod geo;
mod json;
mod mapping;
mod numbers;
mod paths;
mod settings;
mod similarity;
mod source_filter;
mod values;

pub use bounds::{DateOptions, QueryBound};
pub use date::{DateFormat, parse_zone};
pub use document::{Entry, Parsed, ParsedDocs, stored_in_row};
pub use error::{Error, Result};
pub use field::Field;
pub use field_type::FieldType;
pub use geo::GeoPoint;
pub use mapping::Mapping;
pub use numbers::{decode_f64, decode_i64, encode_f64, encode_i64};
pub use paths::{MAX_PATTERNS, values_at, wildcard_match};
pub use similarity::Similarity;
pub use source_filter::SourceFilter;
pub use values::{format_ip, parse_ip};

/// The keyword field that holds the path of each nested row.
pub const NESTED_PATH: &str = "_nested_path";

/// The keyword field that names the fields of which a document's value was left out.
pub const IGNORED: &str = "_ignored";

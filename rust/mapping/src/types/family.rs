//! The steps that a family of field types implements: [`Family`], and one of the two other traits.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::Value;
use shoal_base::preview;

use super::{Properties, Storage, TermMatch, ValueKind};
use crate::bounds::{DateOptions, QueryValue};
use crate::definition::{Definition, Parameter};
use crate::guess::NumberGuess;
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Field, Result};

/// A document's value in the form that its field stores, or the reason why it has none.
pub(crate) enum Converted<'a> {
    Number(u64),
    Text(Cow<'a, str>),
    Bytes(Vec<u8>),
    /// An empty string where a number belongs, which counts as null.
    Blank,
    /// A string that is longer than `ignore_above`.
    TooLong,
    /// A number that a guessed field can hold only after it widens to this guess.
    NeedsGuess(NumberGuess),
}

/// The steps of every family. `'t` is the lifetime of the [`super::FieldType`] that it stands for.
pub(super) trait Family<'t> {
    const PROPERTIES: Properties;

    #[inline]
    fn properties(&self) -> Properties {
        Self::PROPERTIES
    }

    fn storage(&self) -> Storage;

    fn value_kind(&self) -> ValueKind<'t>;

    /// The parameter of that name, or `None` to refuse it. Every type has `meta` and `copy_to`.
    fn parameter(&self, name: &str) -> Option<Parameter>;

    /// Finishes a new `field` from its canonical `definition`. The field starts indexed and with a
    /// column unless the definition turns those off, and without norms, frequencies or analyzers.
    fn configure(
        &self,
        field: &mut Field,
        definition: &Definition,
        settings: &Settings,
    ) -> Result<()>;

    /// Turns a document's value into what `field` stores. It runs for every value that is written.
    /// The error says what is wrong with the value, and need not name the field.
    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String>;
}

/// A family whose values are stored as terms, which must sort as the values do.
///
/// The errors are whole messages, which name the field.
pub(super) trait TermFamily {
    /// A stored term as users see it.
    fn show(&self, term: &[u8]) -> String;

    /// The inverse of [`Self::show`], or `None` if no term is shown as `text`.
    fn parse(&self, text: &str) -> Option<Vec<u8>>;

    /// The terms that equal a query's value, which has been through the field's normalizer.
    fn equal(&self, field: &Field, text: &str) -> Result<TermMatch, String>;

    /// A term with no other between it and a range's bound, and how the bound compares with it.
    fn bound(&self, field: &Field, text: &str) -> Result<(Vec<u8>, Ordering), String>;
}

/// A family whose values are stored as the codes of an [`crate::Encoding`].
pub(super) trait NumberFamily {
    /// A stored code as users see it.
    fn show(&self, code: u64) -> Value;

    /// The code of the nearest number on `value.side` of a query's value. It may lie beyond `u64`.
    fn bound(&self, value: &QueryValue) -> Result<i128>;

    /// The least and greatest code that equal a query's value: those between its two bounds.
    fn equal(
        &self,
        field: &Field,
        value: &Value,
        dates: &DateOptions,
    ) -> Result<Option<(u64, u64)>> {
        field.number_range(Some((value, true)), Some((value, true)), dates)
    }
}

/// The cause for refusing a value that is not what the field wants.
pub(super) fn is_not(text: &str, wanted: &str) -> String {
    format!("[{}] is not {wanted}", preview(text))
}

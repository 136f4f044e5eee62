//! A segment's table of contents: where each section is.
//!
//! It is stored as JSON, so a later format can add a section, such as an index of word pairs
//! with no part in the statistics, and still read today's files with the same code.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::column::{ColumnLayout, NumbersLayout};
use crate::file::{FileWriter, Span};
use crate::terms::TermsLayout;
use crate::{DocId, Result};

/// The fields that a segment keeps of its own accord. The numbers among them are encoded as
/// `long` values are, so that they can be queried and sorted on like any other.
pub(crate) mod meta {
    pub const SEQ_NO: &str = "_seq_no";
    pub const PRIMARY_TERM: &str = "_primary_term";
    pub const VERSION: &str = "_version";
    pub const ROUTING: &str = "_routing";
    /// On tombstones only: when the document was deleted, in milliseconds since the epoch.
    pub const DELETED_AT: &str = "_deleted_at";
    /// Present on the rows of nested objects. It has no values.
    pub const NESTED_ROW: &str = "_nested_row";
    pub const SIGN: u64 = 1 << 63;
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Contents {
    pub max_doc: DocId,
    pub store: StoreLayout,
    pub ids: IdsLayout,
    pub fields: Vec<FieldLayout>,
}

impl Contents {
    /// Ends the file.
    pub fn write<W: Write>(&self, out: FileWriter<W>) -> Result<W> {
        out.finish(&serde_json::to_vec(self).expect("the contents are plain data"))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StoreLayout {
    pub first_docs: NumbersLayout,
    pub starts: NumbersLayout,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct IdsLayout {
    pub bytes: Span,
    pub starts: NumbersLayout,
    pub table: Span,
    pub range: Option<crate::IdRange>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FieldLayout {
    pub name: String,
    pub kind: FieldKind,
    pub stats: FieldStats,
    /// How many rows have a value, even one that gives no terms.
    pub present_count: u32,
    /// Those rows, unless they are all the rows.
    pub present: Option<Span>,
    pub norms: Option<Span>,
    pub terms: Option<TermsLayout>,
    pub column: Option<ColumnLayout>,
}

/// What is kept of a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// Text or keywords. `positions` needs `freqs`. The column holds ordinals of the terms.
    Terms { freqs: bool, positions: bool, norms: bool, column: bool },
    /// Order-preserving numbers. Their terms are their eight bytes, big-endian.
    Numbers { terms: bool, column: bool },
}

impl FieldKind {
    pub fn has_terms(self) -> bool {
        matches!(self, Self::Terms { .. } | Self::Numbers { terms: true, .. })
    }

    pub fn has_freqs(self) -> bool {
        matches!(self, Self::Terms { freqs: true, .. })
    }

    pub fn has_positions(self) -> bool {
        matches!(self, Self::Terms { freqs: true, positions: true, .. })
    }

    pub fn has_norms(self) -> bool {
        matches!(self, Self::Terms { norms: true, .. })
    }

    pub fn has_column(self) -> bool {
        matches!(self, Self::Terms { column: true, .. } | Self::Numbers { column: true, .. })
    }
}

/// The totals that scoring needs. Deleted rows count until a merge drops them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldStats {
    /// Rows with at least one term.
    pub doc_count: u64,
    /// Occurrences of terms; without frequencies, a term occurs once a row.
    pub total_term_freq: u64,
}

impl FieldStats {
    pub fn average_length(&self) -> f32 {
        (self.total_term_freq as f64 / self.doc_count.max(1) as f64) as f32
    }
}

//! The field that a query names, and what can be asked of it.

use std::borrow::Cow;

use shoal_analysis::Analyzer;
use shoal_mapping::{Encoding, FieldType, Similarity, Storage, ValueKind};

use crate::{Error, Field, Result};

#[derive(Clone, Copy)]
pub(crate) enum Target<'a> {
    Field(&'a shoal_mapping::Field),
    Id,
    Index,
}

impl<'a> Target<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Field(field) => &field.name,
            Self::Id => "_id",
            Self::Index => "_index",
        }
    }

    fn mapped(self) -> Option<&'a shoal_mapping::Field> {
        if let Self::Field(field) = self { Some(field) } else { None }
    }

    fn kind(self) -> Option<&'a FieldType> {
        self.mapped().map(|field| &field.kind)
    }

    fn value_kind(self) -> Option<ValueKind<'a>> {
        self.kind().map(FieldType::value_kind)
    }

    pub fn is_string(self) -> bool {
        self.value_kind() == Some(ValueKind::String)
    }

    pub fn is_text(self) -> bool {
        self.kind().map(FieldType::storage) == Some(Storage::Tokens)
    }

    pub fn is_boolean(self) -> bool {
        self.value_kind() == Some(ValueKind::Boolean)
    }

    pub fn is_date(self) -> bool {
        matches!(self.value_kind(), Some(ValueKind::Date(_)))
    }

    /// Whether a match scores by how rare its term is, rather than 1.
    pub fn is_scored(self) -> bool {
        self.mapped().is_some_and(|field| field.indexed && field.kind.properties().is_scored)
    }

    /// The analyzer for a query's text, or `None` if the text is taken as it is.
    pub fn analyzer(self, quoted: bool) -> Option<&'a Analyzer> {
        let field = self.mapped()?;
        if quoted { field.quote_analyzer.as_deref() } else { field.search_analyzer.as_deref() }
    }

    /// Applies a keyword's normalizer.
    pub fn normalize(self, text: &str) -> Result<Cow<'_, str>> {
        let normalizer = self.mapped().and_then(|field| field.normalizer.as_deref());
        normalizer.map_or(Ok(text.into()), |normalizer| Ok(normalizer.try_normalize(text)?.into()))
    }

    pub fn grams(self) -> Option<&'a Field> {
        self.mapped()?.grams.as_ref()
    }

    pub(super) fn unsuitable(self, query: &str) -> Error {
        let (name, kind) = (self.name(), self.kind().map_or("metadata", FieldType::name));
        Error::Unsuitable(format!(
            "[{name}] is a {kind} field, which does not take {query} queries"
        ))
    }

    /// The field, if it is `suitable` and has something to search in.
    pub(super) fn searched(self, query: &str, suitable: bool) -> Result<&'a shoal_mapping::Field> {
        let field = self.mapped().filter(|_| suitable).ok_or_else(|| self.unsuitable(query))?;
        if field.is_kept() {
            return Ok(field);
        }
        Err(Error::Unsuitable(format!(
            "[{}] cannot be searched: its mapping turns [index] off",
            field.name
        )))
    }

    pub fn for_phrase(self, needs_positions: bool) -> Result<(Field, Similarity)> {
        let field = self.searched("phrase", self.is_text())?;
        if needs_positions && !field.positions {
            let name = &field.name;
            return Err(Error::Unsuitable(format!(
                "a phrase needs positions, which the [index_options] of [{name}] leave out"
            )));
        }
        Ok((field.name.clone(), field.similarity))
    }

    pub fn for_patterns(self, query: &str) -> Result<(Field, Similarity)> {
        self.searched(query, self.is_string()).map(|field| (field.name.clone(), field.similarity))
    }

    pub fn geo_field(self) -> Result<Field> {
        self.searched("geo", self.value_kind() == Some(ValueKind::Point))?;
        self.column()
    }

    /// The field, if each document's values can be read.
    pub fn column(self) -> Result<Field> {
        let field = self.mapped().filter(|field| field.doc_values);
        let missing = || Error::Unsuitable(format!("[{}] has no doc values to read", self.name()));
        Ok(field.ok_or_else(missing)?.name.clone())
    }

    pub fn number_column(self) -> Result<(Field, Encoding)> {
        let kind = self.kind().filter(|kind| kind.value_kind().has_arithmetic());
        let encoding = kind.and_then(FieldType::encoding).ok_or_else(|| {
            Error::Unsuitable(format!("a function needs numbers, and [{}] has none", self.name()))
        })?;
        Ok((self.column()?, encoding))
    }
}

//! Matching the terms that an automaton accepts.
//!
//! A pattern that starts with `*` would have to read the whole dictionary. In a `wildcard` field
//! its n-grams name a few candidate rows instead, and only their values are read.

use std::ops::ControlFlow;
use std::sync::Arc;

use shoal_index::{DocId, SegmentReader};
use shoal_query::pattern::Automaton;
use shoal_query::{Candidates, Field, PatternQuery};

use super::term_sets::TermUnion;
use crate::scorer::BoxedScorer;
use crate::weight::Matcher;
use crate::{Binder, Result, Weight, scan};

pub(crate) struct PatternMatcher {
    field: Field,
    text: String,
    automaton: Arc<Automaton>,
    candidates: Option<Box<dyn Weight>>,
    /// Whether every candidate matches.
    exact: bool,
}

impl PatternMatcher {
    pub fn bind(binder: &mut Binder, query: &PatternQuery) -> Result<Self> {
        let candidates = match &query.candidates {
            Candidates::Unknown => None,
            Candidates::Among(grams) | Candidates::Exactly(grams) => {
                Some(binder.bind_filter(grams)?)
            }
        };
        Ok(Self {
            field: query.field.clone(),
            text: query.text.clone(),
            automaton: query.automaton.clone(),
            candidates,
            exact: matches!(query.candidates, Candidates::Exactly(_)),
        })
    }
}

impl Matcher for PatternMatcher {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let candidates =
            match self.candidates.as_ref().map(|grams| grams.scorer(reader)).transpose()? {
                Some(found) if self.exact || found.is_none() => return Ok(found),
                found => found.flatten(),
            };
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let Some(dictionary) = field.terms() else { return Ok(None) };
        let mut union = TermUnion::new(field, reader.max_doc());
        if let Some(mut candidates) = candidates
            && let Some(column) = field.column()?
        {
            let mut ordinals = vec![0u64; dictionary.len().div_ceil(64) as usize];
            scan(&mut *candidates, reader.max_doc(), None, false, |base, mask, _| {
                for ordinal in mask.iter().flat_map(|offset| column.values(base + offset as DocId))
                {
                    ordinals[ordinal as usize / 64] |= 1 << (ordinal % 64);
                }
                ControlFlow::Continue(())
            });
            let mut cursor = dictionary.cursor();
            for (at, &word) in ordinals.iter().enumerate() {
                for bit in shoal_index::ones(word) {
                    cursor.seek_ordinal((at * 64 + bit) as u64)?;
                    if self.automaton.matches(cursor.term()) {
                        union.add(cursor.info())?;
                    }
                }
            }
        } else {
            field.intersect(&*self.automaton, |_, _, info| {
                union.add(info).map(ControlFlow::Continue)
            })?;
        }
        Ok(union.finish())
    }

    fn describe(&self) -> String {
        format!("a term of {} that matches {}", self.field, self.text)
    }
}

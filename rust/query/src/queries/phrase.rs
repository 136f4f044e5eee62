//! Phrases: exact ones, and those with slop, a choice of terms or a prefix.

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

use shoal_mapping::Similarity;

use crate::display::{Bytes, list, terms};
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// Two or more terms at exact distances from each other.
#[derive(Clone, Debug, PartialEq)]
pub struct PhraseQuery {
    pub field: Field,
    /// Each term with its position in the phrase. Positions never decrease, and may leave gaps.
    pub terms: Vec<(u32, Vec<u8>)>,
    pub similarity: Similarity,
}

impl LeafQuery for PhraseQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, &self.terms).hash(state);
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        let slot = |(position, term): &(u32, Vec<u8>)| Slot {
            position: *position,
            terms: vec![term.clone()],
            attached: false,
        };
        let slots = self.terms.iter().map(slot).collect();
        each(Leaf::Phrase { field: &self.field, slots, slop: 0, prefix: false });
    }
}

impl Display for PhraseQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let words = self.terms.iter().map(|(at, term)| (*at, Bytes(term).to_string()));
        write!(f, "{}:\"{}\"", self.field, phrase(words))
    }
}

/// A phrase with slop, with a choice of terms at a position, or with several wordings.
#[derive(Clone, Debug, PartialEq)]
pub struct MultiPhraseQuery {
    pub field: Field,
    /// The ways to word the phrase. None is empty.
    pub wordings: Vec<Vec<Slot>>,
    /// Each run of this many wordings makes the same first choice of words. Without slop, they
    /// count once where several start at one position. The occurrences of different runs add up.
    pub per_opening: usize,
    pub slop: u32,
    /// If set, the terms that end a wording are prefixes, to be replaced by this many at most.
    pub max_expansions: Option<usize>,
    pub similarity: Similarity,
}

/// A position in a phrase, and the terms that may stand there.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub position: u32,
    pub terms: Vec<Vec<u8>>,
    /// Whether the slot keeps its distance from the one before, whatever the slop. The first slot
    /// never does.
    pub attached: bool,
}

impl LeafQuery for MultiPhraseQuery {
    fn scores_one(&self) -> bool {
        false
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        (&self.field, self.slop).hash(state);
        self.wordings.iter().flatten().for_each(|slot| slot.terms.hash(state));
    }

    fn visit_terms<'a>(&'a self, each: &mut impl FnMut(Leaf<'a>)) {
        let (field, slop, prefix) = (&self.field, self.slop, self.max_expansions.is_some());
        for wording in &self.wordings {
            each(Leaf::Phrase { field, slots: wording.clone(), slop, prefix });
        }
    }
}

impl Display for MultiPhraseQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let star = if self.max_expansions.is_some() { "*" } else { "" };
        let wordings = self.wordings.iter().map(|wording| {
            let words = wording.iter().map(|slot| match &slot.terms[..] {
                [term] => (slot.position, Bytes(term).to_string()),
                several => (slot.position, format!("({})", terms(several))),
            });
            format!("\"{}{star}\"", phrase(words))
        });
        write!(f, "{}:{}", self.field, list(wordings, "|"))?;
        if self.slop == 0 { Ok(()) } else { write!(f, "~{}", self.slop) }
    }
}

/// Words in quotes, with a `?` for each gap.
fn phrase(words: impl Iterator<Item = (u32, String)>) -> String {
    let mut shown = Vec::new();
    let mut next = None;
    for (position, word) in words {
        shown.extend((next.unwrap_or(position)..position).map(|_| "?".to_owned()));
        shown.push(word);
        next = Some(position + 1);
    }
    shown.join(" ")
}

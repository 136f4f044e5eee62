//! A hash of a query, for finding it again in a cache or among its sibling clauses.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::quality::FixedState;

use crate::geo::{Rectangle, Shape};
use crate::{Query, TermMatcher};

/// Equal queries have equal fingerprints. Others may too, so compare the queries to be sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    pub hash: u64,
    /// About how many bytes of memory the query holds.
    pub size: usize,
}

struct Measuring<H> {
    hasher: H,
    size: usize,
}

impl<H: Hasher> Hasher for Measuring<H> {
    fn write(&mut self, bytes: &[u8]) {
        self.size += bytes.len();
        self.hasher.write(bytes);
    }

    fn finish(&self) -> u64 {
        self.hasher.finish()
    }
}

impl Query {
    pub fn fingerprint(&self) -> Fingerprint {
        let mut state = Measuring { hasher: FixedState::default().build_hasher(), size: 0 };
        self.feed(&mut state);
        Fingerprint { hash: state.finish(), size: state.size }
    }

    fn feed(&self, state: &mut Measuring<impl Hasher>) {
        state.size += size_of::<Self>();
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Term(query) => (&query.field, &query.term).hash(state),
            Self::Phrase(phrase) => (&phrase.field, &phrase.terms).hash(state),
            Self::TermSet { field, terms } => {
                state.size += size_of_val(&terms[..]);
                (field, terms).hash(state);
            }
            Self::TermRange { field, lower, upper } => (field, lower, upper).hash(state),
            Self::NumberRange { field, min, max } => (field, min, max).hash(state),
            Self::NumberSet { field, values } => (field, values).hash(state),
            Self::Exists { field } => field.hash(state),
            Self::Ids(ids) => ids.hash(state),
            Self::Pattern(pattern) => {
                state.size += pattern.automaton.size();
                (&pattern.field, &pattern.text).hash(state);
            }
            Self::Expansion(expansion) => match &expansion.terms {
                TermMatcher::Pattern { text, .. } => (&expansion.field, text).hash(state),
                TermMatcher::Fuzzy(fuzzy) => (&expansion.field, &fuzzy.word).hash(state),
            },
            Self::Synonym(synonym) => (&synonym.field, &synonym.terms).hash(state),
            Self::Blended(blended) => {
                blended.terms.iter().for_each(|(query, _)| query.term.hash(state))
            }
            Self::MultiPhrase(phrase) => {
                (&phrase.field, phrase.slop).hash(state);
                phrase.wordings.iter().flatten().for_each(|slot| slot.terms.hash(state));
            }
            Self::Geo { field, shape } => {
                let numbers = match *shape {
                    Shape::Circle { lat, lon, metres } => [lat, lon, metres, 0.0],
                    Shape::Box(Rectangle { top, left, bottom, right }) => {
                        [top, left, bottom, right]
                    }
                };
                // Adding zero turns -0 into the 0 that it equals.
                (field, numbers.map(|number| (number + 0.0).to_bits())).hash(state);
            }
            _ => self.for_each_clause(|clause, role| {
                state.write_u8(role as u8);
                clause.feed(state);
            }),
        }
    }
}

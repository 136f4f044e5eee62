//! Terms within an edit distance of a word (Schulz and Mihov, "Fast String Correction with
//! Levenshtein Automata", 2002).

use std::sync::OnceLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};

use crate::{Error, Result};

/// The `fuzziness` option.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fuzziness {
    Edits(u8),
    /// The lengths from which a word is allowed one edit, and two.
    Auto(usize, usize),
}

impl Fuzziness {
    pub const AUTO: Self = Self::Auto(3, 6);

    pub fn parse(text: &str) -> Result<Self> {
        let lengths = |text: &str| {
            let (low, high) = text.split_once(',')?;
            let (low, high) = (low.parse().ok()?, high.parse().ok()?);
            (low <= high).then_some(Self::Auto(low, high))
        };
        let parsed = match text.to_ascii_uppercase().strip_prefix("AUTO") {
            Some("") => Some(Self::AUTO),
            Some(rest) => rest.strip_prefix(':').and_then(lengths),
            None => {
                let edits = text.parse::<f32>().ok().filter(|edits| *edits >= 0.0);
                edits.map(|edits| Self::Edits(edits.min(2.0) as u8))
            }
        };
        parsed.ok_or_else(|| {
            Error::Argument(format!("[fuzziness] is 0, 1, 2, AUTO or AUTO:low,high, not [{text}]"))
        })
    }

    pub fn edits(self, word: &str) -> u8 {
        match self {
            Self::Edits(edits) => edits,
            Self::Auto(one, two) => {
                let length = word.chars().count();
                u8::from(length >= one) + u8::from(length >= two)
            }
        }
    }
}

/// The terms at most `edits` away from `word`.
#[derive(Clone, Debug, PartialEq)]
pub struct Fuzzy {
    pub word: String,
    /// The greatest edit distance, which is at most 2.
    pub edits: u8,
    /// How many leading characters have to be the same.
    pub prefix_length: usize,
    /// Whether swapping two neighbours counts as one edit.
    pub transpositions: bool,
}

impl Fuzzy {
    /// Builds the Levenshtein automaton, which costs some 100 µs, and 30 kB a character.
    pub fn automaton(&self) -> FuzzyAutomaton {
        static BUILDERS: [[OnceLock<LevenshteinAutomatonBuilder>; 2]; 3] =
            [const { [const { OnceLock::new() }; 2] }; 3];
        let builder = BUILDERS[usize::from(self.edits)][usize::from(self.transpositions)]
            .get_or_init(|| LevenshteinAutomatonBuilder::new(self.edits, self.transpositions));
        let split = self.word.char_indices().nth(self.prefix_length);
        let (prefix, rest) = self.word.split_at(split.map_or(self.word.len(), |(at, _)| at));
        FuzzyAutomaton {
            prefix: prefix.into(),
            rest: builder.build_dfa(rest),
            length: self.word.chars().count(),
        }
    }
}

pub struct FuzzyAutomaton {
    prefix: Vec<u8>,
    rest: DFA,
    length: usize,
}

impl FuzzyAutomaton {
    /// Whether `term` is accepted, or else the length of a prefix that no accepted term has.
    #[inline]
    pub fn judge(&self, term: &[u8]) -> Result<bool, usize> {
        use fst::Automaton;
        let state = (1..).zip(term).try_fold(self.start(), |state, (read, &byte)| {
            Some(self.accept(&state, byte)).filter(|state| self.can_match(state)).ok_or(read)
        });
        state.map(|state| self.is_match(&state))
    }

    /// For a matching term, 1 less the edits for each character of the shorter word. That is
    /// negative for some very short words.
    pub fn closeness(&self, term: &[u8]) -> Option<f32> {
        match self.rest.eval(term.strip_prefix(&self.prefix[..])?) {
            Distance::Exact(0) => Some(1.0),
            Distance::Exact(edits) => {
                let length = term.iter().filter(|&&byte| byte & 0xc0 != 0x80).count();
                Some(1.0 - f32::from(edits) / length.min(self.length) as f32)
            }
            Distance::AtLeast(_) => None,
        }
    }
}

impl fst::Automaton for FuzzyAutomaton {
    /// The bytes of the prefix that were read, and the state for what follows it.
    type State = (usize, u32);

    fn start(&self) -> Self::State {
        (0, self.rest.initial_state())
    }

    #[inline]
    fn is_match(&self, &(read, state): &Self::State) -> bool {
        read == self.prefix.len() && matches!(self.rest.distance(state), Distance::Exact(_))
    }

    #[inline]
    fn can_match(&self, &(_, state): &Self::State) -> bool {
        state != SINK_STATE
    }

    #[inline]
    fn accept(&self, &(read, state): &Self::State, byte: u8) -> Self::State {
        match self.prefix.get(read) {
            Some(&expected) => (read + 1, if byte == expected { state } else { SINK_STATE }),
            None => (read, self.rest.transition(state, byte)),
        }
    }
}

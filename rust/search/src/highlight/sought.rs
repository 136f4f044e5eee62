//! What a query looks for in a field, and where a text has it.

use std::ops::Range;

use foldhash::HashMap;
use shoal_analysis::Token;
use shoal_query::{Leaf, TermTest};

/// A stretch of a value that the query found.
#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub bytes: Range<usize>,
    /// Which term or pattern found it. A fragment scores by the different ones that it holds.
    pub term: usize,
    /// Which part of the query that belongs to, in the query's order.
    pub part: usize,
}

struct Phrase {
    /// Each position in the phrase, with the terms that may stand there.
    slots: Vec<(u32, Vec<Vec<u8>>)>,
    slop: u32,
    ends_in_prefix: bool,
    part: usize,
}

#[derive(Default)]
pub(super) struct Sought {
    /// Numbers the terms of phrases too, but only a term that counts by itself has a part.
    terms: HashMap<Vec<u8>, (usize, Option<usize>)>,
    patterns: Vec<(TermTest, usize)>,
    phrases: Vec<Phrase>,
    parts: usize,
}

impl Sought {
    pub fn is_empty(&self) -> bool {
        self.parts == 0
    }

    pub fn add(&mut self, leaf: &Leaf) {
        let part = self.parts;
        match leaf {
            Leaf::Term { term, .. } if *self.term(term).get_or_insert(part) != part => return,
            Leaf::Term { .. } => {}
            Leaf::Matcher { matches, .. } => self.patterns.push((matches.clone(), part)),
            Leaf::Phrase { positions, slop, prefix, .. } => {
                let mut slots = Vec::new();
                for (position, terms) in positions {
                    for term in terms {
                        self.term(term);
                    }
                    slots.push((*position, terms.iter().map(|term| term.to_vec()).collect()));
                }
                self.phrases.push(Phrase { slots, slop: *slop, ends_in_prefix: *prefix, part });
            }
        }
        self.parts += 1;
    }

    fn term(&mut self, term: &[u8]) -> &mut Option<usize> {
        let number = self.terms.len();
        &mut self.terms.entry(term.to_vec()).or_insert((number, None)).1
    }

    /// Adds the marks among the tokens of one value, in no order.
    pub fn find(&self, tokens: &[Token], marks: &mut Vec<Mark>) {
        let mut mark = |token: &Token, part| {
            let known = self.terms.get(token.text.as_bytes());
            let term = known.map_or(self.terms.len() + part, |known| known.0);
            marks.push(Mark { bytes: token.start..token.end, term, part });
        };
        for token in tokens {
            let term = token.text.as_bytes();
            let by_pattern = || self.patterns.iter().find(|(test, _)| test(term)).map(|it| it.1);
            if let Some(part) = self.terms.get(term).and_then(|known| known.1).or_else(by_pattern) {
                mark(token, part);
            }
        }
        for phrase in &self.phrases {
            phrase.for_each_token(tokens, |token| mark(token, phrase.part));
        }
    }
}

impl Phrase {
    fn fits(&self, slot: usize, token: &Token) -> bool {
        let (text, prefix) =
            (token.text.as_bytes(), self.ends_in_prefix && slot + 1 == self.slots.len());
        self.slots[slot]
            .1
            .iter()
            .any(|term| if prefix { text.starts_with(term) } else { text == term })
    }

    /// Visits the tokens that take part in a match. Shifted back by their places in the phrase,
    /// the words of a match lie within `slop` of the first of them.
    fn for_each_token(&self, tokens: &[Token], mut visit: impl FnMut(&Token)) {
        let mut words: Vec<Vec<(i64, &Token)>> = Vec::new();
        for (slot, (place, _)) in self.slots.iter().enumerate() {
            let fitting = tokens.iter().filter(|token| self.fits(slot, token));
            let shifted = |token: &Token| i64::from(token.position) - i64::from(*place);
            words.push(fitting.map(|token| (shifted(token), token)).collect());
            if words[slot].is_empty() {
                return;
            }
        }
        let mut starts: Vec<i64> = words.iter().flatten().map(|(shifted, _)| *shifted).collect();
        starts.sort_unstable();
        starts.dedup();
        let (mut visited, mut taken) = (vec![0; words.len()], Vec::new());
        for start in starts {
            let window = |word: &[(i64, &Token)]| {
                let end = start + i64::from(self.slop);
                word.partition_point(|it| it.0 < start)..word.partition_point(|it| it.0 <= end)
            };
            // A word that the phrase repeats has to be in the text as often.
            taken.clear();
            let complete = words.iter().all(|word| {
                let mut candidates = word[window(word)].iter().map(|it| std::ptr::from_ref(it.1));
                let free = candidates.find(|token| !taken.contains(token));
                taken.extend(free);
                free.is_some()
            });
            if complete {
                for (word, visited) in words.iter().zip(&mut visited) {
                    let Range { start, end } = window(word);
                    word[start.max(*visited)..end].iter().for_each(|(_, token)| visit(token));
                    *visited = end;
                }
            }
        }
    }
}

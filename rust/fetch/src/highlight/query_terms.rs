//! What a query looks for in a field, and where a text has it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use shoal_analysis::{Analyzer, SEPARATOR, Substrings, Token};
use shoal_base::cancel;
use shoal_query::{Leaf, Slot, TermTest};

use super::characters;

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
    slots: Vec<Slot>,
    slop: u32,
    ends_in_prefix: bool,
    part: usize,
}

#[derive(Default)]
pub(super) struct QueryTerms {
    /// Each term's number and part. The terms of phrases are numbered too, but only a term that
    /// counts by itself has a part.
    terms: HashMap<Vec<u8>, (usize, Option<usize>)>,
    patterns: Vec<(TermTest, usize)>,
    phrases: Vec<Phrase>,
    /// The terms that count among the inner words of Chinese text too.
    inner_words: HashSet<Vec<u8>>,
    /// The terms that count among the characters of Chinese text too.
    lone_characters: HashSet<Vec<u8>>,
    /// Phrases of runs of characters, by the analyzer that gives the characters.
    substrings: Vec<(Arc<Analyzer>, Vec<Phrase>)>,
    parts: usize,
}

impl QueryTerms {
    pub fn is_empty(&self) -> bool {
        self.parts == 0
    }

    pub fn add(&mut self, leaf: &Leaf) {
        let part = self.parts;
        match leaf {
            Leaf::Term { term, .. } if *self.term(term).get_or_insert(part) != part => return,
            Leaf::Term { .. } => {}
            Leaf::Matcher { matches, .. } => self.patterns.push((matches.clone(), part)),
            Leaf::Word(word) => {
                for term in &word.terms {
                    self.add(&Leaf::Term { field: &word.field, term });
                }
                self.inner_words.extend(word.terms.iter().cloned());
                let characters =
                    word.inner.iter().filter(|inner| inner.field.ends_with(Substrings::CHARACTERS));
                return self.lone_characters.extend(characters.map(|inner| inner.term.clone()));
            }
            Leaf::Phrase { slots, slop, prefix, .. } => {
                for term in slots.iter().flat_map(|slot| &slot.terms) {
                    self.term(term);
                }
                self.phrases.push(Phrase {
                    slots: slots.clone(),
                    slop: *slop,
                    ends_in_prefix: *prefix,
                    part,
                });
            }
        }
        self.parts += 1;
    }

    /// Adds a leaf that looks among the characters of a field that is indexed with `analyzer`.
    pub fn add_characters(&mut self, leaf: &Leaf, analyzer: &Arc<Analyzer>) {
        let (slots, slop) = match leaf {
            Leaf::Term { term, .. } => {
                (vec![Slot { position: 0, terms: vec![term.to_vec()], attached: false }], 0)
            }
            Leaf::Phrase { slots, slop, .. } => (characters::joined(slots, *slop), *slop),
            Leaf::Word(_) | Leaf::Matcher { .. } => return,
        };
        for term in slots.iter().flat_map(|slot| &slot.terms) {
            self.term(term);
        }
        let phrase = Phrase { slots, slop, ends_in_prefix: false, part: self.parts };
        match self.substrings.iter_mut().find(|(known, _)| Arc::ptr_eq(known, analyzer)) {
            Some((_, phrases)) => phrases.push(phrase),
            None => self.substrings.push((analyzer.clone(), vec![phrase])),
        }
        self.parts += 1;
    }

    fn term(&mut self, term: &[u8]) -> &mut Option<usize> {
        let number = self.terms.len();
        &mut self.terms.entry(term.to_vec()).or_insert((number, None)).1
    }

    /// Adds the marks of one value that start no later than byte `last`, in no order.
    pub fn find(&self, analyzer: &Analyzer, text: &str, last: usize, marks: &mut Vec<Mark>) {
        let is_shown = |token: &Token| token.start <= last && token.start < token.end;
        let mut tokens = analyzer.tokens(text);
        tokens.retain(is_shown);
        let mut mark = |token: &Token, part| {
            let known = self.terms.get(token.text.as_bytes());
            let term = known.map_or(self.terms.len() + part, |known| known.0);
            marks.push(Mark { bytes: token.start..token.end, term, part });
        };
        for token in &tokens {
            cancel::check();
            let term = token.text.as_bytes();
            let by_pattern =
                || self.patterns.iter().find(|(test, _)| test(term)).map(|pattern| pattern.1);
            if let Some(part) = self.terms.get(term).and_then(|known| known.1).or_else(by_pattern) {
                mark(token, part);
            }
        }
        for phrase in &self.phrases {
            phrase.for_each_token(&tokens, |token| mark(token, phrase.part));
        }
        if let Some(chinese) = analyzer.substrings().filter(|_| !self.inner_words.is_empty()) {
            let inner = chinese.inner_words(text).into_iter().map(|(token, _)| token);
            let inner = inner.filter(|token| self.inner_words.contains(token.text.as_bytes()));
            let mut lone =
                if self.lone_characters.is_empty() { Vec::new() } else { chinese.characters(text) };
            lone.retain(|token| self.lone_characters.contains(token.text.as_bytes()));
            for token in inner.chain(lone).filter(is_shown) {
                mark(&token, self.terms[token.text.as_bytes()].1.unwrap_or_default());
            }
        }
        for (analyzer, phrases) in &self.substrings {
            let all =
                analyzer.substrings().map(|chinese| chinese.characters(text)).unwrap_or_default();
            for phrase in phrases {
                phrase.for_each_token(&characters::runs_of(&phrase.slots, &all), |run| {
                    if is_shown(run) && !run.text.starts_with(SEPARATOR) {
                        mark(run, phrase.part);
                    }
                });
            }
        }
    }
}

impl Phrase {
    fn fits(&self, slot: usize, token: &Token) -> bool {
        cancel::check();
        let (text, prefix) =
            (token.text.as_bytes(), self.ends_in_prefix && slot + 1 == self.slots.len());
        self.slots[slot]
            .terms
            .iter()
            .any(|term| if prefix { text.starts_with(term) } else { text == term })
    }

    /// Visits the tokens that take part in a match. Shifted back by their places in the phrase,
    /// the words of a match lie within `slop` of the first of them.
    fn for_each_token(&self, tokens: &[Token], mut visit: impl FnMut(&Token)) {
        let mut words: Vec<Vec<(i64, &Token)>> = Vec::new();
        for (slot, Slot { position: place, .. }) in self.slots.iter().enumerate() {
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
            cancel::check();
            let window = |word: &[(i64, &Token)]| {
                let end = start + i64::from(self.slop);
                word.partition_point(|found| found.0 < start)
                    ..word.partition_point(|found| found.0 <= end)
            };
            // A word that the phrase repeats has to be in the text as often.
            taken.clear();
            let complete = words.iter().all(|word| {
                let mut candidates =
                    word[window(word)].iter().map(|found| std::ptr::from_ref(found.1));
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

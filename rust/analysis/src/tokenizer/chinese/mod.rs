//! The `jieba` and `jieba_search` tokenizers: whole words, the words inside them, and characters.
//!
//! A segmenter cuts the same characters differently in different company, so whole words alone
//! would hide much of a text from a search. Since analysis version 2, a field also indexes every
//! other word of the dictionary and every character: see [`crate::Substrings`].
//!
//! Each run of Han characters is cut on its own, so a clause gives the same words wherever it
//! stands. Both tokenizers put the same words at the same positions, and `jieba_search` adds the
//! shorter words inside each one at that word's position.

mod characters;
mod dictionary;
mod inner_words;
mod runs;
mod version_1;

use std::ops::Range;
use std::sync::Arc;

pub use characters::SEPARATOR;
pub(crate) use characters::is_between;
pub use inner_words::Place;
pub(crate) use runs::folded;

use self::dictionary::Dictionary;
use self::runs::{Script, fold, runs};
use crate::error::Result;
use crate::options::PartOptions;
use crate::token::TokenKind;
use crate::tokenizer::{Sink, Tokenizer};
use crate::unicode::map_chars;

#[derive(Clone)]
pub struct Chinese {
    dictionary: Arc<Dictionary>,
    pub(crate) adds_inner_words: bool,
    hmm: bool,
    updateable: bool,
    /// The index's analysis version.
    version: usize,
}

pub fn build(adds_inner_words: bool, options: &mut PartOptions) -> Result<Chinese> {
    let dictionary = Dictionary::shared(options)?;
    if options.version > 1 {
        dictionary.check_nesting(options)?;
    }
    Ok(Chinese {
        dictionary,
        adds_inner_words,
        hmm: options.flag("hmm", true)?,
        updateable: options.flag("updateable", false)?,
        version: options.version,
    })
}

impl Chinese {
    pub(crate) fn for_each_whole_word(&self, text: &str, mut visit: impl FnMut(Range<usize>)) {
        let mut done = 0;
        for span in self.dictionary.mixed_words(text) {
            self.cut(text, done..span.start, &mut visit);
            done = span.end;
            visit(span);
        }
        self.cut(text, done..text.len(), &mut visit);
    }

    fn cut(&self, text: &str, span: Range<usize>, visit: &mut impl FnMut(Range<usize>)) {
        for (script, run) in runs(text, span) {
            if script == Script::Spelled {
                visit(run);
                continue;
            }
            for word in self.dictionary.jieba().cut(&text[run.clone()], self.hmm) {
                visit(run.start + word.byte_start..run.start + word.byte_end);
            }
        }
    }

    pub(crate) fn split_whole_words(&self, text: &str, sink: &mut Sink) {
        let mut buffer = String::new();
        self.for_each_whole_word(text, |span| {
            let term = folded(&text[span.clone()], &mut buffer);
            sink.put(term, span, TokenKind::Word, sink.positions());
        });
    }

    /// Whether [`Tokenizer::split`] gives the words in that place.
    pub(crate) fn gives(&self, place: Place) -> bool {
        match place {
            Place::Whole => true,
            Place::Part | Place::Inside => self.adds_inner_words,
            Place::Across => false,
        }
    }
}

impl Tokenizer for Chinese {
    fn split(&self, text: &str, sink: &mut Sink) {
        if !self.adds_inner_words {
            return self.split_whole_words(text, sink);
        }
        if self.version == 1 {
            return self.split_with_short_words(text, sink);
        }
        let mut buffer = String::new();
        self.for_each_word(text, |span, place, position| {
            if self.gives(place) {
                sink.put(folded(&text[span.clone()], &mut buffer), span, TokenKind::Word, position);
            }
        });
    }

    fn normalize(&self, term: &mut String) {
        map_chars(term, fold);
    }

    fn is_updateable(&self) -> bool {
        self.updateable
    }

    fn with_substrings(&self) -> Option<&Chinese> {
        (self.version > 1).then_some(self)
    }
}

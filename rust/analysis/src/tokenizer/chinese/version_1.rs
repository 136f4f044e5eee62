//! `jieba_search` in an index of analysis version 1.
//!
//! It adds only the inner words of two and three characters, and the parts of a word between its
//! points, each at the position of the whole word.

use std::ops::Range;

use super::Chinese;
use super::runs::{Script, folded, for_each_part, runs, spelled_word};
use crate::token::TokenKind;
use crate::tokenizer::Sink;

impl Chinese {
    pub(super) fn split_with_short_words(&self, text: &str, sink: &mut Sink) {
        let mut done = 0;
        for span in self.dictionary.mixed_words(text) {
            self.cut_for_search(text, done..span.start, None, sink);
            let (position, word) = (sink.positions(), &text[span.clone()]);
            sink.put(folded(word, &mut String::new()), span.clone(), TokenKind::Word, position);
            done = span.end;
            if spelled_word(word).len() < word.len() {
                self.cut_for_search(text, span, Some(position), sink);
            }
        }
        self.cut_for_search(text, done..text.len(), None, sink);
    }

    /// With a `position`, every token goes there, as parts of a longer word.
    fn cut_for_search(
        &self,
        text: &str,
        span: Range<usize>,
        position: Option<u32>,
        sink: &mut Sink,
    ) {
        let mut buffer = String::new();
        for (script, run) in runs(text, span) {
            let (offset, run) = (run.start, &text[run]);
            let mut parts = Vec::new();
            if script == Script::Han {
                let words = self.dictionary.jieba().cut_for_search(run, self.hmm);
                parts.extend(words.iter().map(|word| word.byte_start..word.byte_end));
                parts.sort_by_key(|part| (part.start, std::cmp::Reverse(part.end)));
            } else {
                parts.push(0..run.len());
                for_each_part(run, |part| parts.push(part));
            }
            let (mut covered, mut current) = (0, 0);
            for part in parts {
                if part.end > covered {
                    (covered, current) = (part.end, position.unwrap_or(sink.positions()));
                }
                let span = offset + part.start..offset + part.end;
                sink.put(folded(&run[part], &mut buffer), span, TokenKind::Word, current);
            }
        }
    }
}

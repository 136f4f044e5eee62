//! The pipeline that runs the parts of an analyzer.

mod check;
mod substrings;

use std::fmt;
use std::sync::Arc;

pub use substrings::Substrings;

use shoal_base::cancel;

use crate::budget::{BUDGET, BYTE};
use crate::char_filter::{CharFilter, Rewritten};
use crate::error::Result;
use crate::filter::{Filter, flatten};
use crate::named::Named;
use crate::stream::Stream;
use crate::token::Token;
use crate::tokenizer::{Sink, Standard, Tokenizer};

/// Character filters, a tokenizer and token filters. Immutable, and shared between threads.
#[derive(Clone)]
pub struct Analyzer {
    pub(crate) name: String,
    pub(crate) char_filters: Vec<Named<Arc<dyn CharFilter>>>,
    pub(crate) tokenizer: Named<Arc<dyn Tokenizer>>,
    pub(crate) filters: Vec<Named<Filter>>,
    pub(crate) position_increment_gap: Option<u32>,
    /// Whether the analyzer is of a built-in type, and not a chain that the user spelled out.
    pub(crate) built_in: bool,
    /// The tokenizer, if the whole chain is `standard` and lowercasing. That pair has a quicker
    /// loop.
    pub(crate) plain: Option<Standard>,
    /// The weight at which its work is cut off, and the longest text that cannot reach that.
    pub(crate) limit: usize,
    pub(crate) safe_length: usize,
    /// Whether a part has a limit of its own.
    pub(crate) has_limits: bool,
}

impl Analyzer {
    pub(crate) fn new(name: &str, tokenizer: Named<Arc<dyn Tokenizer>>) -> Self {
        Self {
            name: name.to_owned(),
            char_filters: Vec::new(),
            tokenizer,
            filters: Vec::new(),
            position_increment_gap: None,
            built_in: false,
            plain: None,
            limit: usize::MAX,
            safe_length: usize::MAX,
            has_limits: false,
        }
    }

    /// Puts the analyzer under the budget if any part adds to a text, and notes whether a part has
    /// a limit of its own.
    pub(crate) fn set_limits(&mut self) {
        let on_text = self.char_filters.iter().filter_map(|filter| filter.part.pattern());
        let on_tokens = self.filters.iter().filter_map(|filter| Some(filter.part.pattern()?.0));
        self.has_limits = self.tokenizer.part.has_limit()
            || on_text.chain(on_tokens).any(|pattern| pattern.has_limit);
        let characters = self.char_filters.iter().map(|filter| filter.part.growth());
        let tokens = self.filters.iter().map(|filter| filter.part.growth());
        let growth = characters.chain(tokens).product::<f64>() * self.tokenizer.part.growth();
        if growth > 1.0 {
            let byte = (BYTE * (1 + self.char_filters.len())) as f64;
            (self.limit, self.safe_length) = (BUDGET, (BUDGET as f64 / (byte * growth)) as usize);
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Calls `visit` with each term and its position, and returns how many positions the text
    /// takes, removed stop words included. Graphs are flattened, so positions never decrease.
    #[inline]
    pub fn for_each_term(&self, text: &str, mut visit: impl FnMut(&[u8], u32)) -> u32 {
        match &self.plain {
            Some(standard) => standard.for_each_lowercase(text, visit),
            None => self.for_each_filtered(text, &mut visit),
        }
    }

    fn for_each_filtered(&self, text: &str, visit: &mut dyn FnMut(&[u8], u32)) -> u32 {
        if self.has_stream_filters() {
            let mut stream = self.stream(text);
            if self.makes_graphs() {
                flatten(&mut stream);
            }
            stream.tokens.iter().for_each(|token| visit(token.text.as_bytes(), token.position));
            return stream.positions;
        }
        // No filter looks at its neighbours, so one token's buffer serves the whole text.
        let rewritten = Rewritten::new(text, &self.char_filters, self.limit);
        let mut keep = |token: &mut Token| {
            if self.filters.iter().all(|filter| filter.part.keeps(token)) {
                visit(token.text.as_bytes(), token.position);
            }
        };
        let mut sink = Sink::new(rewritten.text(), &mut keep, self.limit);
        self.tokenizer.part.split(rewritten.text(), &mut sink);
        sink.positions()
    }

    pub(crate) fn has_stream_filters(&self) -> bool {
        self.filters.iter().any(|filter| matches!(filter.part, Filter::Stream(_)))
    }

    /// The tokens of `text`, in order of position, with any graph intact.
    pub fn tokens(&self, text: &str) -> Vec<Token> {
        self.stream(text).tokens
    }

    pub(crate) fn stream(&self, text: &str) -> Stream {
        if let Some(chinese) = self.substrings().filter(|_| self.makes_graphs()) {
            return chinese.graph(text);
        }
        let rewritten = Rewritten::new(text, &self.char_filters, self.limit);
        let mut stream =
            self.unfiltered(&rewritten, |text, sink| self.tokenizer.part.split(text, sink));
        self.filter(&mut stream, text);
        stream
    }

    pub(crate) fn filter(&self, stream: &mut Stream, source: &str) {
        for filter in &self.filters {
            cancel::check();
            filter.part.apply(stream, source);
        }
    }

    /// The tokens that `split` gives, with their offsets in the original text.
    pub(crate) fn unfiltered(
        &self,
        rewritten: &Rewritten,
        split: impl FnOnce(&str, &mut Sink),
    ) -> Stream {
        let mut tokens = Vec::new();
        let mut keep = |token: &mut Token| {
            cancel::check();
            let (start, end) = rewritten.original_span(token.start, token.end);
            tokens.push(Token { start, end, ..token.clone() });
        };
        let mut sink = Sink::new(rewritten.text(), &mut keep, self.limit);
        split(rewritten.text(), &mut sink);
        let positions = sink.positions();
        Stream::new(tokens, positions, if rewritten.is_full() { 0 } else { self.limit })
    }

    /// `text` as one term, through only the parts that work a character at a time. This is what
    /// prefix, wildcard and fuzzy queries look for, and all that a normalizer does.
    pub fn normalize(&self, text: &str) -> String {
        let char_filters = self.char_filters.iter().filter(|filter| filter.part.normalizes());
        let text = Rewritten::new(text, char_filters, self.limit).text().to_owned();
        let mut token = Token { text, ..Token::default() };
        self.tokenizer.part.normalize(&mut token.text);
        self.filters.iter().for_each(|filter| filter.part.normalize(&mut token));
        token.text
    }

    /// The parts that the rules of a later synonym filter go through.
    pub(crate) fn for_synonym_rules(&self) -> Self {
        let mut analyzer = self.clone();
        analyzer.filters.retain(|filter| filter.part.applies_to_synonym_rules());
        analyzer.set_limits();
        analyzer
    }

    /// The words of one phrase of a synonym rule.
    pub(crate) fn synonym_words(&self, text: &str) -> Result<Vec<Token>> {
        self.check_size(text)?;
        Ok(match self.substrings() {
            Some(chinese) => chinese.whole_words(text.trim()),
            None => self.tokens(text.trim()),
        })
    }

    /// This normalizer, applied to each stretch between white space.
    #[must_use]
    pub fn by_words(&self) -> Self {
        Self { tokenizer: Named::new("whitespace", crate::tokenizer::whitespace()), ..self.clone() }
    }

    /// Whether queries must follow the paths through its tokens. Shingles and bigrams span several
    /// positions too, but are searched position by position.
    pub fn makes_graphs(&self) -> bool {
        self.filters.iter().any(|filter| filter.part.makes_graphs())
    }

    /// The gap between the values of an array, if the analyzer sets its own.
    pub fn position_increment_gap(&self) -> Option<u32> {
        self.position_increment_gap
    }

    /// Whether a part is `updateable`, and so must not decide what is indexed.
    pub fn is_search_only(&self) -> bool {
        self.tokenizer.part.is_updateable()
            || self.filters.iter().any(|filter| filter.part.is_updateable())
    }
}

impl fmt::Debug for Analyzer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Analyzer({})", self.name)
    }
}

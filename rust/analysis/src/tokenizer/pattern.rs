//! The `pattern` tokenizer: what lies between matches, or one group of each match.

use super::{Sink, Tokenizer};
use crate::error::{Limit, Result};
use crate::options::PartOptions;
use crate::pattern::Pattern;
use crate::token::TokenKind;

pub struct PatternTokenizer {
    pattern: Pattern,
    group: Option<usize>,
}

impl PatternTokenizer {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let source = options.string("pattern")?;
        let pattern = Pattern::with_flags(source.as_deref().unwrap_or(r"\W+"), options)?;
        let group = match options.string("group")?.filter(|group| group != "-1") {
            None => None,
            Some(name) => {
                let group = name.parse().ok().filter(|&group| group < pattern.groups());
                Some(group.ok_or_else(|| options.invalid(format!("there is no group [{name}]")))?)
            }
        };
        Ok(Self { pattern, group })
    }
}

impl Tokenizer for PatternTokenizer {
    fn growth(&self) -> f64 {
        if self.group.is_some() && self.pattern.may_look_around() { f64::INFINITY } else { 1.0 }
    }

    fn has_limit(&self) -> bool {
        self.pattern.has_limit
    }

    fn check(&self, text: &str) -> Result<(), Limit> {
        self.pattern.check(text, usize::MAX)
    }

    fn split(&self, text: &str, sink: &mut Sink) {
        let mut push = |span: std::ops::Range<usize>| {
            if !span.is_empty() {
                sink.push(span, TokenKind::Word);
            }
        };
        let group = self.group.unwrap_or(0);
        let spans = self.pattern.matches(text).filter_map(|found| Some(found.get(group)?.range()));
        if self.group.is_some() {
            return spans.for_each(push);
        }
        let mut start = 0;
        for separator in spans {
            push(start..separator.start);
            start = separator.end;
        }
        push(start..text.len());
    }
}

//! The `synonym` and `synonym_graph` filters. At each token the longest rule wins.

use std::collections::VecDeque;

use super::synonym_rules::{Rule, Rules};
use super::{AnalyzePhrase, StreamFilter};
use crate::error::Result;
use crate::options::PartOptions;
use crate::stream::Stream;
use crate::token::{Token, TokenKind};

pub struct Synonyms {
    rules: Rules,
    graph: bool,
    updateable: bool,
}

impl Synonyms {
    pub fn new(graph: bool, options: &mut PartOptions, before: AnalyzePhrase) -> Result<Self> {
        let updateable = options.flag("updateable", false)?;
        let lenient = options.flag("lenient", updateable)?;
        Ok(Self { rules: Rules::new(options, before, lenient)?, graph, updateable })
    }

    fn longest(&self, tokens: &[(u32, Token)]) -> Option<(usize, &Rule)> {
        self.rules.longest(tokens.iter().map(|(_, token)| token.text.as_str()))
    }

    /// Gives each phrase a path of its own from the match's first node to its last.
    fn branch(&self, mut tokens: &[(u32, Token)], stream: &mut Stream) {
        while let Some((step, token)) = tokens.first()
            && !stream.is_full()
        {
            let Some((length, rule)) = self.longest(tokens) else {
                stream.push(*step, token.clone());
                tokens = &tokens[1..];
                continue;
            };
            let (matched, rest) = tokens.split_at(length);
            let (start, end) = (token.start, matched[length - 1].1.end);
            let synonym = |word: &String| Token::new(word, start, end, TokenKind::Synonym);
            let mut paths: Vec<Vec<Token>> =
                rule.outputs.iter().map(|words| words.iter().map(synonym).collect()).collect();
            if rule.keeps_original {
                paths.push(matched.iter().map(|(_, token)| token.clone()).collect());
            }
            let first = stream.positions;
            let last = first + 1 + paths.iter().map(|path| path.len() as u32 - 1).sum::<u32>();
            let (written, mut newest) = (stream.tokens.len(), first);
            for path in paths {
                let mut position = first;
                let count = path.len();
                for (index, token) in path.into_iter().enumerate() {
                    let inner = index + 1 < count;
                    newest += u32::from(inner);
                    let to = if inner { newest } else { last };
                    stream.tokens.push(Token { position, position_length: to - position, ..token });
                    position = to;
                }
            }
            stream.tokens[written..].sort_by_key(|token| token.position);
            stream.positions = last;
            tokens = rest;
        }
    }

    /// Lays each phrase over the tokens from the match on, a word at each.
    fn overlay(&self, tokens: &[(u32, Token)], stream: &mut Stream) {
        // For each coming token: the words to add, with the end and length of a one-word phrase.
        let mut pending = VecDeque::<Vec<(&str, Option<(usize, u32)>)>>::new();
        let (mut matched_until, mut keeps_original) = (0, true);
        let mut index = 0;
        while (index < tokens.len() || !pending.is_empty()) && !stream.is_full() {
            if index >= matched_until {
                keeps_original = true;
                if let Some((length, rule)) = tokens.get(index..).and_then(|t| self.longest(t)) {
                    (matched_until, keeps_original) = (index + length, rule.keeps_original);
                    let spanned = if keeps_original { length as u32 } else { 1 };
                    let whole = (tokens[matched_until - 1].1.end, spanned);
                    for words in &rule.outputs {
                        pending.resize(pending.len().max(words.len()), Vec::new());
                        for (slot, word) in pending.iter_mut().zip(&**words) {
                            slot.push((word, (words.len() == 1).then_some(whole)));
                        }
                    }
                }
            }
            let (own_step, under) = &tokens[index.min(tokens.len() - 1)];
            let mut step = 1;
            if keeps_original && index < tokens.len() {
                stream.push(*own_step, under.clone());
                step = 0;
            }
            for (word, whole) in pending.pop_front().unwrap_or_default() {
                let (end, position_length) = whole.unwrap_or((under.end, 1));
                let synonym = Token::new(word, under.start, end, TokenKind::Synonym);
                stream.push(std::mem::take(&mut step), Token { position_length, ..synonym });
            }
            index += 1;
        }
    }
}

impl StreamFilter for Synonyms {
    fn growth(&self) -> f64 {
        self.rules.growth
    }

    fn synonyms_size(&self) -> usize {
        self.rules.size
    }

    fn apply(&self, stream: &mut Stream, _: &str) {
        stream.renumber(|tokens, stream| match self.graph {
            true => self.branch(&tokens, stream),
            false => self.overlay(&tokens, stream),
        });
    }

    fn applies_to_synonym_rules(&self) -> bool {
        false
    }

    fn may_rewrite_to(&self, term: &str) -> bool {
        self.rules.gives(term)
    }

    fn makes_graphs(&self) -> bool {
        true
    }

    fn is_updateable(&self) -> bool {
        self.updateable
    }
}

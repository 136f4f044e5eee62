//! Lucene's classic query syntax.
//!
//! ```text
//! group  = (words | ("AND" | "OR")? ("+" | "-" | "NOT")? clause)+
//! clause = (field ":")? (word | pattern | range | phrase | "(" group ")") ("~" n | "^" n)*
//! ```
//!
//! `AND` and `OR` have no precedence: they only mark their neighbours as required or optional.

use std::collections::VecDeque;

use super::leaves::{Leaf, Leaves};
use super::lexer::{Lexer, Token, unescape};
use crate::limits::MAX_GROUP_DEPTH;
use crate::pattern::Fuzziness;
use crate::{BoolQuery, Parser, Query, Result};

#[derive(Clone, Copy, PartialEq)]
enum Occur {
    Must,
    Should,
    MustNot,
}

pub(super) fn parse(parser: &mut Parser, leaves: &Leaves, text: &str) -> Result<Query> {
    if text.trim().is_empty() {
        return Ok(Query::None);
    }
    let mut reader = Reader { lexer: Lexer::new(text), ahead: VecDeque::new(), leaves };
    let query = reader.group(parser, None, 0)?;
    match reader.next()? {
        (Token::End, _) => Ok(query.unwrap_or(Query::None)),
        (_, at) => Err(reader.lexer.error(at, "this ) closes nothing")),
    }
}

struct Reader<'t> {
    lexer: Lexer<'t>,
    ahead: VecDeque<(Token<'t>, usize)>,
    leaves: &'t Leaves<'t>,
}

impl<'t> Reader<'t> {
    fn peek(&mut self, distance: usize) -> Result<Token<'t>> {
        while self.ahead.len() <= distance {
            self.ahead.push_back(self.lexer.next()?);
        }
        Ok(self.ahead[distance].0)
    }

    fn next(&mut self) -> Result<(Token<'t>, usize)> {
        self.ahead.pop_front().map_or_else(|| self.lexer.next(), Ok)
    }

    fn take(&mut self, token: Token) -> Result<bool> {
        Ok(self.peek(0)? == token && self.ahead.pop_front().is_some())
    }

    fn group(&mut self, parser: &mut Parser, field: Option<&str>, depth: usize) -> Leaf {
        let default = if self.leaves.text.all_words { Occur::Must } else { Occur::Should };
        let mut clauses: Vec<(Occur, Query)> = Vec::new();
        let mut first = true;
        // Whether the first clause came without a sign, and so may stand for the whole group.
        let mut plain = false;
        while first || !matches!(self.peek(0)?, Token::End | Token::Close) {
            if let Some(words) = self.words()? {
                let query =
                    parser.clause(|parser| self.leaves.words(parser, field, &unescape(&words)))?;
                plain |= first && query.is_some();
                if first && matches!(self.peek(0)?, Token::End | Token::Close) {
                    return Ok(query);
                }
                match query {
                    Some(Query::Bool(bool)) => clauses.extend(
                        bool.must.into_iter().chain(bool.should).map(|word| (default, word)),
                    ),
                    other => clauses.extend(other.map(|query| (default, query))),
                }
            } else {
                let joint = match self.peek(0)? {
                    Token::And | Token::Or if !first => Some(self.next()?.0),
                    _ => None,
                };
                let occur = match joint {
                    Some(Token::And) => Occur::Must,
                    Some(_) => Occur::Should,
                    None => default,
                };
                if let Some((previous, _)) = clauses.last_mut()
                    && *previous != Occur::MustNot
                    && (joint == Some(Token::And) || (joint.is_some() && default == Occur::Must))
                {
                    *previous = occur;
                }
                let (required, excluded) = match self.take(Token::Plus)? {
                    true => (true, false),
                    false => (false, self.take(Token::Not)?),
                };
                let query = parser.clause(|parser| self.clause(parser, field, depth))?;
                plain |= first && !required && !excluded && query.is_some();
                let occur = match occur {
                    _ if excluded => Occur::MustNot,
                    // Where AND is the default, Lucene lets an OR outweigh the + after it.
                    _ if required && default == Occur::Should => Occur::Must,
                    other => other,
                };
                clauses.extend(query.map(|query| (occur, query)));
            }
            first = false;
        }
        if clauses.is_empty() || (clauses.len() == 1 && plain) {
            return Ok(clauses.pop().map(|(_, query)| query));
        }
        let mut bool = BoolQuery::default();
        for (occur, query) in clauses {
            match occur {
                Occur::Must => bool.must.push(query),
                Occur::Should => bool.should.push(query),
                Occur::MustNot => bool.must_not.push(query),
            }
        }
        bool.adjust_pure_negative();
        Ok(Some(Query::Bool(bool)))
    }

    /// Two or more words that no operator touches. They are analysed together, so that synonyms
    /// of several words are found.
    fn words(&mut self) -> Result<Option<String>> {
        let Token::Word(first) = self.peek(0)? else { return Ok(None) };
        let mut text = String::new();
        while let Token::Word(word) = self.peek(1)?
            && !matches!(
                self.peek(2)?,
                Token::Colon
                    | Token::Wildcard("*")
                    | Token::Tilde(_)
                    | Token::Boost(_)
                    | Token::And
                    | Token::Or
            )
        {
            text.extend([if text.is_empty() { first } else { "" }, " ", word]);
            self.next()?;
        }
        if text.is_empty() {
            return Ok(None);
        }
        self.next()?;
        Ok(Some(text))
    }

    fn clause(&mut self, parser: &mut Parser, inherited: Option<&str>, depth: usize) -> Leaf {
        let mut named = None;
        if let (Token::Word(name) | Token::Wildcard(name @ "*"), Token::Colon) =
            (self.peek(0)?, self.peek(1)?)
        {
            named = Some(unescape(name));
            self.ahead.drain(..2);
        }
        let field = named.as_deref().or(inherited);
        let (token, at) = self.next()?;
        if token == Token::Open {
            if depth == MAX_GROUP_DEPTH {
                return Err(self
                    .lexer
                    .error(at, &format!("groups nest more than {MAX_GROUP_DEPTH} levels deep")));
            }
            let query = self.group(parser, field, depth + 1)?;
            if !self.take(Token::Close)? {
                return Err(self.lexer.error(at, "this ( is never closed"));
            }
            let boost = self.boost()?;
            return Ok(query.map(|query| query.boosted(boost.unwrap_or(1.0))));
        }
        let mut boost = self.boost()?;
        let mut tilde = None;
        if let Token::Tilde(number) = self.peek(0)?
            && !matches!(token, Token::Range(_))
        {
            self.next()?;
            tilde = Some(number);
        }
        if boost.is_none() {
            boost = self.boost()?;
        }
        let query = self.leaf(parser, field, (token, at), tilde)?;
        Ok(query.map(|query| query.boosted(boost.unwrap_or(1.0))))
    }

    fn boost(&mut self) -> Result<Option<f32>> {
        let Token::Boost(boost) = self.peek(0)? else { return Ok(None) };
        self.next().map(|_| Some(boost))
    }

    fn leaf(
        &self,
        parser: &mut Parser,
        field: Option<&str>,
        (token, at): (Token, usize),
        tilde: Option<&str>,
    ) -> Leaf {
        let leaves = self.leaves;
        match (token, tilde) {
            (Token::Word(word) | Token::Sign(word), None) => {
                leaves.words(parser, field, &unescape(word))
            }
            (Token::Word(word) | Token::Sign(word), Some(edits)) => {
                let fuzziness =
                    if edits.is_empty() { Ok(leaves.fuzziness) } else { Fuzziness::parse(edits) };
                let fuzziness = fuzziness.map_err(|_| {
                    self.lexer.error(at, "0, 1, 2, AUTO or nothing follows a word's ~")
                })?;
                leaves.fuzzy(parser, field, &unescape(word), fuzziness)
            }
            (Token::Quoted(text), slop) => {
                let slop = slop.and_then(|slop| slop.parse::<f32>().ok()).map(|slop| slop as u32);
                leaves.phrase(parser, field, &unescape(text), slop)
            }
            (Token::Prefix(prefix), _) => leaves.prefix(parser, field, &unescape(prefix)),
            (Token::Wildcard(pattern), _) => leaves.wildcard(parser, field, pattern),
            (Token::Regexp(pattern), _) => leaves.regexp(parser, field, pattern),
            (Token::Range(bounds), _) => {
                let texts = bounds.map(|(text, _)| text.map(unescape));
                let bound = |i: usize| texts[i].as_deref().map(|text| (text, bounds[i].1));
                leaves.range(parser, field, bound(0), bound(1))
            }
            (Token::End, _) => Err(self.lexer.error(at, "it ends where a word should follow")),
            _ => Err(self.lexer.error(at, "expected a word, a phrase, a range or a group")),
        }
    }
}

//! The syntax of `simple_query_string`, in which no text is an error.
//!
//! Operators apply from left to right. A quote or parenthesis without a partner is skipped.

use super::leaves::{Leaf, Leaves};
use crate::limits::MAX_GROUP_DEPTH;
use crate::pattern::Fuzziness;
use crate::{BoolQuery, Error, Parser, Query, Result};

/// The operators that are turned on, with Elasticsearch's bit for each.
#[derive(Clone, Copy)]
pub(super) struct Flags(i32);

const NAMES: [&str; 10] =
    ["AND", "NOT", "OR", "PREFIX", "PHRASE", "PRECEDENCE", "ESCAPE", "WHITESPACE", "FUZZY", "NEAR"];
const NEAR: i32 = 1 << 9;

impl Flags {
    pub const ALL: Self = Self(-1);

    pub fn parse(text: &str) -> Result<Self> {
        let flag = |name: &str| match name.to_ascii_uppercase().as_str() {
            "ALL" => Ok(-1),
            "NONE" => Ok(0),
            "" => Ok(if text.is_empty() { -1 } else { 0 }),
            "SLOP" => Ok(NEAR),
            upper => {
                let bit = NAMES.iter().position(|known| *known == upper).map(|bit| 1 << bit);
                let bit = bit.or_else(|| name.parse().ok());
                bit.ok_or_else(|| {
                    Error::Argument(format!("[simple_query_string] has no flag [{name}]"))
                })
            }
        };
        text.split('|').try_fold(Self(0), |flags, name| Ok(Self(flags.0 | flag(name)?)))
    }

    /// `c` if it is an operator that is turned on, with any white space as a blank.
    fn operator(self, c: char) -> Option<char> {
        let (bit, operator) = match c {
            '+' => (0, c),
            '-' => (1, c),
            '|' => (2, c),
            '*' => (3, c),
            '"' => (4, c),
            '(' | ')' => (5, c),
            '\\' => (6, c),
            ' ' | '\t' | '\n' | '\r' => (7, ' '),
            '~' => (8, c),
            _ => return None,
        };
        (self.0 & (1 << bit) != 0).then_some(operator)
    }

    fn ends_word(self, c: char) -> bool {
        matches!(self.operator(c), Some('"' | '|' | '+' | '(' | ')' | ' '))
    }
}

pub(super) fn parse(
    parser: &mut Parser,
    leaves: &Leaves,
    flags: Flags,
    text: &str,
) -> Result<Query> {
    if text.trim() == "*" {
        return Ok(Query::All);
    }
    let mut reader = Reader { leaves, flags, rest: text, unclosed: 0 };
    Ok(reader.group(parser, 0)?.unwrap_or(Query::None))
}

struct Reader<'t> {
    leaves: &'t Leaves<'t>,
    flags: Flags,
    rest: &'t str,
    /// Each unclosed parenthesis costs a pass over the text, so they count towards the depth.
    unclosed: usize,
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_GROUP_DEPTH {
        return Err(Error::Refused(format!(
            "[simple_query_string] nests more than {MAX_GROUP_DEPTH} levels deep, counting each change between + and |"
        )));
    }
    Ok(())
}

impl<'t> Reader<'t> {
    fn group(&mut self, parser: &mut Parser, mut depth: usize) -> Leaf {
        let mut top: Option<Query> = None;
        // Whether the last and the next operator are `+`, and whether a `-` is pending.
        let (mut previous, mut pending, mut negated) = (None, None, false);
        while let Some(c) = self.rest.chars().next() {
            check_depth(depth + self.unclosed)?;
            let operator = self.flags.operator(c);
            if matches!(operator, Some('(' | ')' | '"' | '+' | '|' | '-' | ' ')) {
                self.rest = &self.rest[1..];
            }
            let branch = match operator {
                Some('-') => {
                    negated = !negated;
                    continue;
                }
                Some('+' | '|') => {
                    pending = pending.or(top.as_ref().map(|_| c == '+'));
                    None
                }
                Some(')' | ' ') => None,
                Some(open @ ('(' | '"')) => match self.enclosed(open) {
                    None => None,
                    Some("") => {
                        pending = None;
                        None
                    }
                    Some(inner) if open == '(' => Reader { rest: inner, unclosed: 0, ..*self }
                        .group(parser, depth + self.unclosed + 1)?,
                    Some(inner) => parser.clause(|parser| self.phrase(parser, inner))?,
                },
                _ => parser.clause(|parser| self.word(parser))?,
            };
            let negate = std::mem::take(&mut negated);
            let Some(mut branch) = branch else { continue };
            if negate {
                branch = Query::Bool(BoolQuery {
                    should: vec![Query::All],
                    must_not: vec![branch],
                    ..BoolQuery::default()
                });
            }
            let all = pending.take().unwrap_or(self.leaves.text.all_words);
            top = Some(match top {
                None => branch,
                Some(Query::Bool(mut bool)) if previous == Some(all) => {
                    if all { &mut bool.must } else { &mut bool.should }.push(branch);
                    Query::Bool(bool)
                }
                Some(left) => {
                    previous = Some(all);
                    depth += 1;
                    if all {
                        Query::all(vec![left, branch])
                    } else {
                        Query::any(vec![left, branch])
                    }
                }
            });
        }
        if top.as_ref().is_some_and(|top| depth_of(top) > 2 * MAX_GROUP_DEPTH) {
            check_depth(usize::MAX)?;
        }
        Ok(top)
    }

    /// Reads past the partner of an opening mark, if it has one, and returns what lies between.
    fn enclosed(&mut self, open: char) -> Option<&'t str> {
        let close = if open == '(' { ')' } else { open };
        let mut chars = self.rest.char_indices();
        let mut level = 0;
        while let Some((at, c)) = chars.next() {
            match self.flags.operator(c) {
                Some('\\') => drop(chars.next()),
                _ if c == close && level == 0 => {
                    let inner = &self.rest[..at];
                    self.rest = chars.as_str();
                    return Some(inner);
                }
                _ if c == close => level -= 1,
                _ if c == open => level += 1,
                _ => {}
            }
        }
        self.unclosed += 1;
        None
    }

    /// Reads the number after a `~`. None at all is 2, and anything else is 0.
    fn distance(&mut self) -> u32 {
        let (number, rest) = self
            .rest
            .split_at(self.rest.find(|c| self.flags.ends_word(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        if number.is_empty() { 2 } else { number.parse().unwrap_or(0) }
    }

    fn phrase(&mut self, parser: &mut Parser, quoted: &str) -> Leaf {
        let mut text = String::new();
        let mut chars = quoted.chars();
        while let Some(c) = chars.next() {
            text.extend(if self.flags.operator(c) == Some('\\') { chars.next() } else { Some(c) });
        }
        let mut slop = 0;
        if let Some(rest) = self.rest.strip_prefix('~')
            && self.flags.0 & NEAR != 0
        {
            self.rest = rest;
            slop = if rest.is_empty() { 0 } else { self.distance() };
        }
        self.leaves.phrase(parser, None, &text, Some(slop))
    }

    fn word(&mut self, parser: &mut Parser) -> Leaf {
        let mut word = String::new();
        let (mut prefix, mut edits) = (false, 0);
        let mut chars = self.rest.chars();
        while let Some(c) = chars.next().filter(|c| !self.flags.ends_word(*c)) {
            let operator = self.flags.operator(c);
            prefix = operator == Some('*') && !word.is_empty();
            let fuzzy = operator == Some('~') && !word.is_empty();
            if !fuzzy {
                word.extend(if operator == Some('\\') { chars.next() } else { Some(c) });
            }
            self.rest = chars.as_str();
            if fuzzy {
                edits = self.distance().min(2) as u8;
                break;
            }
        }
        match word.strip_suffix('*') {
            _ if word.is_empty() => Ok(None),
            _ if edits > 0 => self.leaves.fuzzy(parser, None, &word, Fuzziness::Edits(edits)),
            Some(stem) if prefix => self.leaves.prefix(parser, None, stem),
            _ => self.leaves.words(parser, None, &word),
        }
    }
}

/// Changes of operator deepen the tree to the left, on top of the groups that were read before.
fn depth_of(query: &Query) -> usize {
    let mut deepest = 0;
    query.for_each_clause(|clause, _| deepest = deepest.max(depth_of(clause)));
    deepest + 1
}

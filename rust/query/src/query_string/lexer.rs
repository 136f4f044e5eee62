//! Splits a query string into the tokens of Lucene's classic syntax.

use crate::{Error, Result};

/// Text is borrowed from the query string, with its backslashes still in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    And,
    Or,
    /// `NOT`, `!` or `-`.
    Not,
    Plus,
    Open,
    Close,
    Colon,
    Boost(f32),
    /// The text after a `~`.
    Tilde(&'a str),
    Word(&'a str),
    /// A `+`, `-` or `!` before a space, which is searched for as it is.
    Sign(&'a str),
    /// A word before its one trailing `*`.
    Prefix(&'a str),
    Wildcard(&'a str),
    Quoted(&'a str),
    Regexp(&'a str),
    /// Each bound with whether it is included; `None` stands for `*`.
    Range([(Option<&'a str>, bool); 2]),
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// Whether a field has been named so far, which a comparison needs.
    has_field: bool,
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | '\r' | '\u{3000}')
}

fn ends_word(c: char) -> bool {
    is_space(c)
        || matches!(c, '!' | '(' | ')' | ':' | '^' | '[' | ']' | '"' | '{' | '}' | '~' | '/')
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, has_field: false }
    }

    pub fn error(&self, at: usize, problem: &str) -> Error {
        let position = self.text[..at].chars().count();
        let shown: String = self.text.chars().take(200).collect();
        Error::Refused(format!("bad query string [{shown}] at position {position}: {problem}"))
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Reads up to the first character that is an `end` and has no backslash before it.
    fn take_until(&mut self, mut end: impl FnMut(char) -> bool) -> Result<&'a str> {
        let rest = self.rest();
        let mut chars = rest.char_indices();
        let length = loop {
            match chars.next() {
                Some((at, '\\')) if chars.next().is_none() => {
                    return Err(self.error(self.at + at, "nothing follows this backslash"));
                }
                Some((at, c)) if c != '\\' && end(c) => break at,
                Some(_) => {}
                None => break rest.len(),
            }
        };
        self.at += length;
        Ok(&rest[..length])
    }

    /// Reads from just after an opening `mark` to just after the closing one.
    fn enclosed(&mut self, mark: char) -> Result<&'a str> {
        let start = self.at - 1;
        let inner = self.take_until(|c| c == mark)?;
        if self.rest().is_empty() {
            return Err(self.error(start, &format!("this {mark} is never closed")));
        }
        self.at += 1;
        Ok(inner)
    }

    /// The next token, and the byte at which it starts.
    pub fn next(&mut self) -> Result<(Token<'a>, usize)> {
        self.take_while(is_space);
        let start = self.at;
        let Some(first) = self.rest().chars().next() else { return Ok((Token::End, start)) };
        if !(ends_word(first) || first == '+' || first == '-') {
            return Ok((self.word()?, start));
        }
        self.at += 1;
        let token = match first {
            '+' | '-' | '!' if self.rest().starts_with(is_space) => {
                Token::Sign(&self.text[start..self.at])
            }
            '+' => Token::Plus,
            '-' | '!' => Token::Not,
            '(' => Token::Open,
            ')' => Token::Close,
            ':' => {
                self.has_field = true;
                Token::Colon
            }
            '"' => Token::Quoted(self.enclosed('"')?),
            '/' => Token::Regexp(self.enclosed('/')?),
            '~' => Token::Tilde(self.take_until(|c| ends_word(c) || c == '*' || c == '?')?),
            '^' => {
                let number = self.take_while(|c| c.is_ascii_digit() || c == '.');
                let boost = number.parse().ok().filter(|boost: &f32| boost.is_finite());
                Token::Boost(boost.ok_or_else(|| self.error(start, "a number has to follow ^"))?)
            }
            '[' | '{' => self.range(first == '[')?,
            _ => return Err(self.error(start, &format!("this {first} closes nothing"))),
        };
        Ok((token, start))
    }

    fn word(&mut self) -> Result<Token<'a>> {
        let mut wildcards = 0;
        let word = self.take_until(|c| {
            wildcards += usize::from(c == '*' || c == '?');
            ends_word(c)
        })?;
        if self.has_field && matches!(word, ">" | ">=" | "<" | "<=") && self.rest().starts_with('"')
        {
            self.at += 1;
            let (bound, open) = ((Some(self.enclosed('"')?), word.ends_with('=')), (None, true));
            return Ok(Token::Range(if word.starts_with('>') {
                [bound, open]
            } else {
                [open, bound]
            }));
        }
        let stem = word.strip_suffix('*').filter(|stem| {
            let backslashes = stem.len() - stem.trim_end_matches('\\').len();
            wildcards == 1 && !stem.is_empty() && backslashes % 2 == 0
        });
        Ok(match (word, stem) {
            ("AND" | "&&", _) => Token::And,
            ("OR" | "||", _) => Token::Or,
            ("NOT", _) => Token::Not,
            (_, Some(stem)) => Token::Prefix(stem),
            _ if wildcards > 0 => Token::Wildcard(word),
            _ => Token::Word(word),
        })
    }

    fn range(&mut self, includes_lower: bool) -> Result<Token<'a>> {
        let lower = self.bound()?;
        let at = self.at;
        if self.bound()? != Some("TO") {
            return Err(self.error(at, "a range needs TO between its bounds"));
        }
        let upper = self.bound()?;
        let includes_upper = self.rest().starts_with(']');
        if !includes_upper && !self.rest().starts_with('}') {
            return Err(self.error(self.at, "a range ends with ] or }"));
        }
        self.at += 1;
        Ok(Token::Range([(lower, includes_lower), (upper, includes_upper)]))
    }

    fn bound(&mut self) -> Result<Option<&'a str>> {
        self.take_while(is_space);
        let bound = if self.rest().starts_with('"') {
            self.at += 1;
            Some(self.enclosed('"')?)
        } else {
            match self.take_while(|c| !(is_space(c) || c == ']' || c == '}')) {
                "" => return Err(self.error(self.at, "a range looks like [1 TO 5]")),
                "*" => None,
                bound => Some(bound),
            }
        };
        self.take_while(is_space);
        Ok(bound)
    }
}

/// Removes backslashes, and reads `\u` with four hexadecimal digits as that character.
pub(super) fn unescape(text: &str) -> std::borrow::Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            let rest = chars.as_str();
            let digits = rest.strip_prefix('u').and_then(|rest| rest.get(..4));
            if let Some(unit) = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()) {
                units.push(unit);
                chars = rest[5..].chars();
                continue;
            }
            c = chars.next().unwrap_or(c);
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units).into()
}

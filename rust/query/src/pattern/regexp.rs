//! Lucene's regular expressions. A pattern always matches the whole term.
//!
//! ```text
//! union        = intersection ("|" intersection)*
//! intersection = sequence ("&" sequence)*
//! sequence     = (atom ("?" | "*" | "+" | "{n}" | "{n,}" | "{n,m}")*)+
//! atom         = "~" atom | "[" "^"? class+ "]" | "." | "#" | "@" | '"' text '"'
//!              | "(" union? ")" | "<" n "-" m ">" | "\d" | "\s" | "\w" | "\"? character
//! ```

use super::syntax::{Ranges, Syntax, cases, negate};
use crate::limits::MAX_GROUP_DEPTH;
use crate::{Error, Result};

/// The optional operators that are turned on. The others are plain characters.
#[derive(Clone, Debug)]
pub(crate) struct Operators(String);

impl Default for Operators {
    fn default() -> Self {
        Self("~#&<@".into())
    }
}

impl Operators {
    /// Reads `flags`, such as `COMPLEMENT|INTERVAL`.
    pub fn parse(flags: &str) -> Result<Self> {
        let mut operators = String::new();
        for flag in flags.split('|') {
            operators += match flag.to_ascii_uppercase().as_str() {
                "ALL" => "~#&<@",
                "" if flags.is_empty() => "~#&<@",
                "NONE" | "" => "",
                "COMPLEMENT" => "~",
                "EMPTY" => "#",
                "INTERSECTION" => "&",
                "INTERVAL" => "<",
                "ANYSTRING" => "@",
                _ => return Err(Error::Argument(format!("[regexp] has no flag [{flag}]"))),
            };
        }
        Ok(Self(operators))
    }
}

pub(super) fn parse(pattern: &str, operators: &Operators, ignore_case: bool) -> Result<Syntax> {
    if pattern.is_empty() {
        return Ok(Syntax::Sequence(Vec::new()));
    }
    let mut reader = Reader { pattern, rest: pattern, operators, ignore_case, deepest: 0 };
    let syntax = reader.union(0)?;
    if reader.rest.is_empty() { Ok(syntax) } else { Err(reader.error("this ) closes nothing")) }
}

struct Reader<'a> {
    pattern: &'a str,
    rest: &'a str,
    operators: &'a Operators,
    ignore_case: bool,
    /// The greatest depth within the atom being read. Each repetition after it adds one.
    deepest: usize,
}

impl<'a> Reader<'a> {
    fn error(&self, problem: &str) -> Error {
        let pattern = self.pattern;
        let position = pattern[..pattern.len() - self.rest.len()].chars().count();
        Error::Refused(format!(
            "bad regular expression [{pattern}] at position {position}: {problem}"
        ))
    }

    fn take(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn at_operator(&self, c: char) -> bool {
        self.rest.starts_with(c) && self.operators.0.contains(c)
    }

    fn take_operator(&mut self, c: char) -> bool {
        self.at_operator(c) && self.take(c)
    }

    fn expect(&mut self, c: char) -> Result<()> {
        if self.take(c) { Ok(()) } else { Err(self.error(&format!("expected {c}"))) }
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let (text, rest) = self.rest.split_at(self.rest.find(end).unwrap_or(self.rest.len()));
        self.rest = rest;
        self.expect(end).map(|()| text)
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth > MAX_GROUP_DEPTH {
            return Err(self.error(&format!("it nests more than {MAX_GROUP_DEPTH} levels deep")));
        }
        Ok(())
    }

    fn union(&mut self, depth: usize) -> Result<Syntax> {
        let mut choices = Vec::new();
        loop {
            let mut parts = vec![self.sequence(depth)?];
            while self.take_operator('&') {
                parts.push(self.sequence(depth)?);
            }
            choices.push(one_or(parts, Syntax::Intersection));
            if !self.take('|') {
                return Ok(one_or(choices, Syntax::Union));
            }
        }
    }

    fn sequence(&mut self, depth: usize) -> Result<Syntax> {
        let mut items = vec![self.repeated(depth)?];
        while !(self.rest.is_empty() || self.rest.starts_with([')', '|']) || self.at_operator('&'))
        {
            items.push(self.repeated(depth)?);
        }
        Ok(one_or(items, Syntax::Sequence))
    }

    fn repeated(&mut self, depth: usize) -> Result<Syntax> {
        let before = std::mem::take(&mut self.deepest);
        let mut syntax = self.atom(depth)?;
        while let Some((min, max)) = self.repetition()? {
            self.reach(self.deepest + 1)?;
            syntax = syntax.repeat(min, max);
        }
        self.deepest = self.deepest.max(before);
        Ok(syntax)
    }

    fn repetition(&mut self) -> Result<Option<(u32, Option<u32>)>> {
        for (sign, min, max) in [('?', 0, Some(1)), ('*', 0, None), ('+', 1, None)] {
            if self.take(sign) {
                return Ok(Some((min, max)));
            }
        }
        if !self.take('{') {
            return Ok(None);
        }
        let counts = self.until('}')?;
        let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
        match (min.parse(), max.parse()) {
            (Ok(min), Ok(max)) if min <= max => Ok(Some((min, Some(max)))),
            (Ok(min), _) if max.is_empty() => Ok(Some((min, None))),
            _ => Err(self.error("a repetition is {n}, {n,} or {n,m} with n no greater than m")),
        }
    }

    fn atom(&mut self, depth: usize) -> Result<Syntax> {
        self.reach(depth)?;
        Ok(if self.take_operator('~') {
            Syntax::Complement(Box::new(self.atom(depth + 1)?))
        } else if self.take('[') {
            self.class()?
        } else if self.take('.') {
            Syntax::any_char()
        } else if self.take_operator('#') {
            Syntax::Union(Vec::new())
        } else if self.take_operator('@') {
            Syntax::AnyString
        } else if self.take('"') {
            Syntax::Sequence(Syntax::literal(self.until('"')?, self.ignore_case))
        } else if self.take('(') {
            let empty = self.rest.starts_with(')');
            let inner = if empty { Syntax::Sequence(Vec::new()) } else { self.union(depth + 1)? };
            self.expect(')')?;
            inner
        } else if self.take_operator('<') {
            let bounds = self.until('>')?;
            interval(bounds).ok_or_else(|| self.error("an interval looks like <1-100>"))?
        } else if let Some(ranges) = self.named_class()? {
            Syntax::Class(ranges)
        } else {
            Syntax::char(self.character()?, self.ignore_case)
        })
    }

    fn class(&mut self) -> Result<Syntax> {
        let negated = self.take('^');
        let mut ranges = Vec::new();
        while ranges.is_empty() || !(self.rest.is_empty() || self.rest.starts_with(']')) {
            if let Some(named) = self.named_class()? {
                ranges.extend(named);
                continue;
            }
            let first = self.character()?;
            if self.take('-') {
                let last = self.character()?;
                if last < first {
                    return Err(self.error("the range runs backwards"));
                }
                ranges.push((first as u32, last as u32 + 1));
            } else {
                ranges.extend(cases(first, self.ignore_case));
            }
        }
        self.expect(']')?;
        let outside = negate(ranges);
        Ok(Syntax::Class(if negated { outside } else { negate(outside) }))
    }

    fn named_class(&mut self) -> Result<Option<Ranges>> {
        let &[b'\\', letter @ (b'a'..=b'z' | b'A'..=b'Z'), ..] = self.rest.as_bytes() else {
            return Ok(None);
        };
        let spans: &[(char, char)] = match letter.to_ascii_lowercase() {
            b'd' => &[('0', '9')],
            b's' => &[('\t', '\n'), ('\r', '\r'), (' ', ' ')],
            b'w' => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
            _ => return Err(self.error(r"the named classes are \d, \D, \s, \S, \w and \W")),
        };
        self.rest = &self.rest[2..];
        let ranges = spans.iter().map(|&(first, last)| (first as u32, last as u32 + 1)).collect();
        Ok(Some(if letter.is_ascii_uppercase() { negate(ranges) } else { ranges }))
    }

    fn character(&mut self) -> Result<char> {
        self.take('\\');
        let c = self.rest.chars().next().ok_or_else(|| self.error("it ends too early"))?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }
}

fn one_or(mut items: Vec<Syntax>, many: fn(Vec<Syntax>) -> Syntax) -> Syntax {
    if items.len() == 1 { items.remove(0) } else { many(items) }
}

/// Bounds of equal width fix the number of digits. Otherwise any leading zeros are allowed.
fn interval(bounds: &str) -> Option<Syntax> {
    let (first, last) = bounds.split_once('-')?;
    let (a, b) = (first.parse::<u32>().ok()?, last.parse::<u32>().ok()?);
    let (low, high) = (u64::from(a.min(b)), u64::from(a.max(b)));
    let digits = |number: u64| number.checked_ilog10().unwrap_or(0) + 1;
    let zeros = |min, max| Syntax::char('0', false).repeat(min, max);
    let (padding, widths) = if first.len() == last.len() {
        let padding = first.len() as u32 - digits(high);
        (zeros(padding, Some(padding)), digits(high)..=digits(high))
    } else {
        (zeros(0, None), digits(low)..=digits(high))
    };
    let numbers = widths.map(|width| between(low, high.min(10u64.pow(width) - 1), width));
    Some(Syntax::Sequence(vec![padding, Syntax::Union(numbers.collect())]))
}

/// The numbers `low..=high`, written with `width` digits.
fn between(low: u64, high: u64, width: u32) -> Syntax {
    let digit = |first: u64, last: u64| Syntax::Class(vec![(48 + first as u32, 49 + last as u32)]);
    if low == 0 && high == 10u64.pow(width) - 1 {
        return digit(0, 9).repeat(width, Some(width));
    }
    let unit = 10u64.pow(width - 1);
    let starting_with = |first: u64| {
        let start = first * unit;
        let rest = between(low.max(start) - start, (high - start).min(unit - 1), width - 1);
        Syntax::Sequence(vec![digit(first, first), rest])
    };
    Syntax::Union((low / unit..=high / unit).map(starting_with).collect())
}

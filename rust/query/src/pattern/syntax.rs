//! The syntax tree that regular expressions, wildcards and prefixes share.

/// One past the last code point.
pub(super) const END: u32 = 0x11_0000;

/// Half-open ranges of code points, sorted and disjoint.
pub(super) type Ranges = Vec<(u32, u32)>;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Syntax {
    /// One character from the ranges.
    Class(Ranges),
    AnyString,
    Sequence(Vec<Syntax>),
    Union(Vec<Syntax>),
    Intersection(Vec<Syntax>),
    Complement(Box<Syntax>),
    Repeat {
        inner: Box<Syntax>,
        min: u32,
        max: Option<u32>,
    },
}

impl Syntax {
    pub fn any_char() -> Self {
        Self::Class(vec![(0, END)])
    }

    pub fn char(c: char, ignore_case: bool) -> Self {
        Self::Class(cases(c, ignore_case))
    }

    pub fn literal(text: &str, ignore_case: bool) -> Vec<Self> {
        text.chars().map(|c| Self::char(c, ignore_case)).collect()
    }

    /// `*` is any string, `?` is any character, and a backslash makes the next character plain.
    pub fn wildcard(pattern: &str, ignore_case: bool) -> Self {
        let mut items = Vec::new();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            match c {
                '*' if items.last() == Some(&Self::AnyString) => {}
                '*' => items.push(Self::AnyString),
                '?' => items.push(Self::any_char()),
                '\\' => items.push(Self::char(chars.next().unwrap_or('\\'), ignore_case)),
                _ => items.push(Self::char(c, ignore_case)),
            }
        }
        Self::Sequence(items)
    }

    pub fn repeat(self, min: u32, max: Option<u32>) -> Self {
        if (min, max) == (0, None) && self == Self::any_char() {
            return Self::AnyString;
        }
        Self::Repeat { inner: Box::new(self), min, max }
    }
}

/// As in Elasticsearch, only ASCII letters have another case.
pub(super) fn cases(c: char, ignore_case: bool) -> Ranges {
    let one = |c: char| (c as u32, c as u32 + 1);
    if ignore_case && c.is_ascii_alphabetic() {
        vec![one(c.to_ascii_uppercase()), one(c.to_ascii_lowercase())]
    } else {
        vec![one(c)]
    }
}

/// The code points outside `ranges`, which may overlap and come in any order.
pub(super) fn negate(mut ranges: Ranges) -> Ranges {
    ranges.sort_unstable();
    let mut outside = Vec::new();
    let mut next = 0;
    for (start, end) in ranges.into_iter().chain([(END, END)]) {
        if start > next {
            outside.push((next, start));
        }
        next = next.max(end);
    }
    outside
}

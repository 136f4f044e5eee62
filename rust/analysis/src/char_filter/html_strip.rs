//! The `html_strip` character filter: drops markup and decodes character references.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr2, memmem};

use super::CharFilter;
use crate::error::Result;
use crate::options::PartOptions;

/// Tags that may sit inside a word. Any other becomes a line break.
const INLINE: &str = "a abbr acronym b basefont bdo big cite code dfn em font i img input kbd \
    label q s samp select small span strike strong sub sup textarea tt u var";

/// After this many quotes that never close, quotes are plain text, which keeps the time linear.
const QUOTE_FAILURES: usize = 64;

pub struct HtmlStrip {
    escaped_tags: Vec<String>,
    joins_surrogates: bool,
}

impl HtmlStrip {
    pub fn new(options: &mut PartOptions) -> Result<Self> {
        let escaped_tags = options.list("escaped_tags")?.unwrap_or_default();
        Ok(Self { escaped_tags, joins_surrogates: options.version > 1 })
    }

    /// The length of the markup that starts `text`, and what replaces it, if anything does.
    fn markup<'t>(&self, text: &'t str, tries: &mut usize) -> (usize, Option<Cow<'t, str>>) {
        let through = |from: usize, end: &str| {
            let found = memmem::find(&text.as_bytes()[from..], end.as_bytes());
            found.map_or(text.len(), |at| from + at + end.len())
        };
        if text.starts_with("<!--") {
            return (through(4, "-->"), Some("".into()));
        }
        if text.starts_with("<!") || text.starts_with("<?") {
            return (through(2, ">"), Some("".into()));
        }
        let Some(Tag { name, closes, length }) = tag(text, tries) else { return (1, None) };
        let is = |other: &str| name.eq_ignore_ascii_case(other);
        if self.escaped_tags.iter().any(|escaped| is(escaped)) {
            (length, None)
        } else if !closes && (is("script") || is("style")) {
            let end =
                text[length..].match_indices("</").map(|(at, _)| length + at).find_map(|at| {
                    tag(&text[at..], tries).filter(|tag| is(tag.name)).map(|tag| at + tag.length)
                });
            end.map_or((text.len(), Some("".into())), |end| (end, Some("\n".into())))
        } else {
            (length, Some(if INLINE.split(' ').any(is) { "" } else { "\n" }.into()))
        }
    }
}

impl CharFilter for HtmlStrip {
    fn edit(&self, text: &str, replace: &mut dyn FnMut(Range<usize>, &str) -> bool) {
        let (mut at, mut tries) = (0, QUOTE_FAILURES);
        while let Some(skipped) = memchr2(b'<', b'&', &text.as_bytes()[at..]) {
            at += skipped;
            let rest = &text[at..];
            if let Some(section) = rest.strip_prefix("<![CDATA[") {
                let content = text.len() - section.len();
                replace(at..content, "");
                let Some(length) = section.find("]]>") else { return };
                at = content + length + 3;
                replace(at - 3..at, "");
                continue;
            }
            let (length, replacement) = if rest.starts_with('<') {
                self.markup(rest, &mut tries)
            } else {
                let pair = surrogate_pair(rest).filter(|_| self.joins_surrogates);
                pair.or_else(|| reference(rest))
                    .map_or((1, None), |(length, decoded)| (length, Some(decoded)))
            };
            if let Some(replacement) = replacement {
                replace(at..at + length, &replacement);
            }
            at += length;
        }
    }

    fn normalizes(&self) -> bool {
        false
    }
}

struct Tag<'t> {
    name: &'t str,
    closes: bool,
    length: usize,
}

/// The tag that starts `text`. `tries` counts down the quotes that ran to the end of the text.
fn tag<'t>(text: &'t str, tries: &mut usize) -> Option<Tag<'t>> {
    let closes = text.starts_with("</");
    let named = text[1 + usize::from(closes)..].trim_start();
    let mut rest = (named.strip_prefix(|c: char| c.is_alphabetic() || matches!(c, ':' | '_'))?)
        .trim_start_matches(|c: char| c.is_alphanumeric() || ":_.-".contains(c));
    let name = &named[..named.len() - rest.len()];
    loop {
        rest = rest.trim_start_matches(|c| !matches!(c, '<' | '>' | '='));
        if let Some(after) = rest.strip_prefix('>') {
            return Some(Tag { name, closes, length: text.len() - after.len() });
        }
        rest = rest.strip_prefix('=')?.trim_start();
        if let Some(quote) = rest.chars().next().filter(|c| matches!(c, '"' | '\'') && *tries > 0) {
            match rest[1..].split_once(quote) {
                Some((_, after)) => rest = after,
                None => *tries -= 1,
            }
        }
    }
}

/// The length and meaning of two references that start `text`, as in `&#xD842;&#xDFB7;`.
fn surrogate_pair(text: &str) -> Option<(usize, Cow<'static, str>)> {
    let unit = |text: &str| {
        let (length, body) = body_of(text).filter(|_| text.starts_with('&'))?;
        Some((length, u16::try_from(code_of(body.strip_prefix('#')?)?).ok()?))
    };
    let (first, high) = unit(text).filter(|(_, unit)| (0xD800..0xDC00).contains(unit))?;
    let (second, low) = unit(&text[first..])?;
    let joined = char::decode_utf16([high, low]).next()?.ok()?;
    Some((first + second, joined.to_string().into()))
}

/// The length of the reference that starts `text`, and what stands between its `&` and its `;`.
fn body_of(text: &str) -> Option<(usize, &str)> {
    let rest = text.get(1..)?.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
    let body = &text[1..text.len() - rest.len()];
    (rest.is_empty() || rest.starts_with(';')).then_some((text.len().min(body.len() + 2), body))
}

fn code_of(number: &str) -> Option<u32> {
    let (digits, radix) = number.strip_prefix(['x', 'X']).map_or((number, 10), |hex| (hex, 16));
    u32::from_str_radix(digits, radix).ok().filter(|&code| code <= 0x10_FFFF)
}

/// The length and meaning of the `&name;` or `&#number;` that starts `text`.
fn reference(text: &str) -> Option<(usize, Cow<'static, str>)> {
    let (length, body) = body_of(text)?;
    let decoded = if let Some(number) = body.strip_prefix('#') {
        let code = code_of(number)?;
        char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into()
    } else if body == "nbsp" {
        " ".into()
    } else {
        let entities = &html_escape::NAMED_ENTITIES;
        entities[entities.binary_search_by_key(&body.as_bytes(), |entity| entity.0).ok()?].1.into()
    };
    Some((length, decoded))
}

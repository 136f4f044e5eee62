//! The options of one part of an analyzer, read through [`shoal_base::Options`].
//!
//! They come from index settings, where any scalar may be a string and any list one string with
//! commas. Every mistake in them is an illegal argument that names the part.

use std::fmt::Display;

use serde_json::Value;
use shoal_base::{one_or_many, scalar_text};

use crate::error::{Error, Result};
use crate::settings::ANALYSIS_VERSION;

pub struct PartOptions<'a> {
    /// How errors name the part, as in `filter [my_stop]`.
    owner: String,
    reader: shoal_base::Options<'a>,
    /// The analysis version of the index that the part belongs to.
    pub version: usize,
}

impl<'a> PartOptions<'a> {
    pub fn new(owner: String, definition: &'a Value) -> Result<Self> {
        let reader = match shoal_base::Options::new("", definition) {
            Ok(reader) => reader,
            Err(_) if definition.is_null() => shoal_base::Options::empty(""),
            Err(_) => {
                let problem = format!("expected an object, not {definition}");
                return Err(Error::Invalid { owner, problem });
            }
        };
        Ok(Self { owner, reader, version: ANALYSIS_VERSION })
    }

    pub fn invalid(&self, problem: impl Display) -> Error {
        Error::Invalid { owner: self.owner.clone(), problem: problem.to_string() }
    }

    pub fn missing(&self, key: &str) -> Error {
        self.invalid(format!("[{key}] is required"))
    }

    pub fn value(&mut self, key: &str) -> Option<Value> {
        self.reader.get(key).cloned()
    }

    fn scalar(&self, key: &str, value: &Value) -> Result<String> {
        let text = scalar_text(value).map(Into::into);
        text.ok_or_else(|| self.invalid(format!("[{key}] takes text, not {value}")))
    }

    pub fn string(&mut self, key: &str) -> Result<Option<String>> {
        self.reader.get(key).map(|value| self.scalar(key, value)).transpose()
    }

    pub fn flag(&mut self, key: &str, default: bool) -> Result<bool> {
        let Some(text) = self.string(key)? else { return Ok(default) };
        text.parse().map_err(|_| self.invalid(format!("[{key}] is true or false, not [{text}]")))
    }

    pub fn optional_number(&mut self, key: &str, least: usize) -> Result<Option<usize>> {
        let Some(text) = self.string(key)? else { return Ok(None) };
        match text.parse::<i32>().ok().and_then(|number| usize::try_from(number).ok()) {
            Some(number) if number >= least => Ok(Some(number)),
            _ => Err(self.invalid(format!("[{key}] is a whole number from {least}, not [{text}]"))),
        }
    }

    pub fn number(&mut self, key: &str, least: usize, default: usize) -> Result<usize> {
        Ok(self.optional_number(key, least)?.unwrap_or(default))
    }

    /// An array, or one string with commas between the items.
    pub fn list(&mut self, key: &str) -> Result<Option<Vec<String>>> {
        let items = match self.reader.get(key) {
            None => return Ok(None),
            Some(Value::Array(items)) => {
                items.iter().map(|item| self.scalar(key, item)).collect::<Result<_>>()?
            }
            Some(value) => (self.scalar(key, value)?.split(',').map(str::trim))
                .filter(|item| !item.is_empty())
                .map(String::from)
                .collect(),
        };
        Ok(Some(items))
    }

    /// An array, or one string as the only item.
    pub fn lines(&mut self, key: &str) -> Result<Option<Vec<String>>> {
        let Some(given) = self.reader.get(key) else { return Ok(None) };
        one_or_many(given)
            .iter()
            .map(|line| self.scalar(key, line))
            .collect::<Result<_>>()
            .map(Some)
    }

    /// Refuses options that name a file: an index must mean the same on every machine.
    pub fn refuse_files(&self) -> Result<()> {
        let Some(key) = self.reader.unread_keys().find(|key| key.ends_with("_path")) else {
            return Ok(());
        };
        Err(self.invalid(format!(
            "[{key}] names a file, but an index keeps its own lists: give the list inline as [{}]",
            key.trim_end_matches("_path")
        )))
    }

    pub fn first_unread(&self) -> Option<&str> {
        self.reader.unread_keys().next()
    }

    pub fn finish(self) -> Result<()> {
        match self.first_unread() {
            Some(key) => Err(self.invalid(format!("there is no option [{key}]"))),
            None => Ok(()),
        }
    }
}

/// The two sides of `a => b`, trimmed, with escapes such as `\n` and `\u0020` resolved.
pub fn split_rule(rule: &str) -> Option<(String, String)> {
    let (left, right) = rule.rsplit_once("=>")?;
    Some((unescape(left.trim_ascii())?, unescape(right.trim_ascii())?))
}

fn unescape(text: &str) -> Option<String> {
    // The text is built in UTF-16, because two escapes may be the halves of one character.
    let mut units = Vec::new();
    let mut chars = text.chars();
    while let Some(mut c) = chars.next() {
        if c == '\\' {
            c = match chars.next()? {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                'b' => '\x08',
                'f' => '\x0C',
                'u' => {
                    let (digits, rest) = chars.as_str().split_at_checked(4)?;
                    units.push(u16::from_str_radix(digits, 16).ok()?);
                    chars = rest.chars();
                    continue;
                }
                other => other,
            };
        }
        units.extend_from_slice(c.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&units).ok()
}

//! Jieba's dictionary with an index's own words, loaded on first use and shared.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use foldhash::HashMap;
use jieba_rs::Jieba;

use super::runs::{SPELLED, fold};
use crate::error::Result;
use crate::options::PartOptions;
use crate::unicode::HAN;

/// Own Han words cost a copy of the whole dictionary, so all who list the same words share one.
static IN_USE: Mutex<Vec<Weak<Dictionary>>> = Mutex::new(Vec::new());

/// The most user words that may start at one character of a text. Each is a token there.
const MAX_NESTED: usize = 32;

pub struct Dictionary {
    entries: Vec<String>,
    /// Words of Han characters alone, which jieba weighs against its own, and their frequencies.
    han: Vec<(String, Option<usize>)>,
    /// Words with other characters, which always stand: by first character, longest first.
    mixed: HashMap<char, Vec<String>>,
    jieba: OnceLock<Jieba>,
}

impl Dictionary {
    /// Reads `user_words`. Each is a line of a jieba dictionary: `word [frequency] [tag]`.
    pub fn shared(options: &mut PartOptions) -> Result<Arc<Self>> {
        let entries = options.list("user_words")?.unwrap_or_default();
        if entries.is_empty() {
            return Self::new(entries, options).map(Arc::new);
        }
        let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
        in_use.retain(|dictionary| dictionary.strong_count() > 0);
        if let Some(same) = in_use.iter().filter_map(Weak::upgrade).find(|d| d.entries == entries) {
            return Ok(same);
        }
        let dictionary = Arc::new(Self::new(entries, options)?);
        in_use.push(Arc::downgrade(&dictionary));
        Ok(dictionary)
    }

    fn new(entries: Vec<String>, options: &PartOptions) -> Result<Self> {
        let (mut han, mut mixed) = (Vec::new(), HashMap::<char, Vec<String>>::default());
        for entry in &entries {
            let mut columns = entry.split_whitespace().peekable();
            let word: String = columns.next().unwrap_or_default().chars().map(fold).collect();
            let frequency = columns.next_if(|column| column.parse::<u32>().is_ok());
            let is_han = word.chars().all(|c| HAN.contains(c));
            // After a Latin word, a tag could as well be the rest of a name with a space in it.
            columns.next_if(|tag| (is_han || frequency.is_some()) && tag.is_ascii());
            let (Some(first), None) = (word.chars().next(), columns.next()) else {
                return Err(options.invalid(format!(
                    "[user_words] takes one word without spaces, and perhaps its frequency, \
                     not [{entry}]"
                )));
            };
            let frequency = frequency.and_then(|number| number.parse().ok());
            if is_han {
                han.push((word, frequency));
            } else if frequency != Some(0) {
                mixed.entry(first).or_default().push(word);
            }
        }
        for alike in mixed.values_mut() {
            alike.sort_by_key(|word| std::cmp::Reverse(word.len()));
        }
        Ok(Self { entries, han, mixed, jieba: OnceLock::new() })
    }

    pub fn jieba(&self) -> &Jieba {
        self.jieba.get_or_init(|| {
            // Until a word is added, this only points to the one copy that the process has.
            let mut jieba = Jieba::new();
            for (word, frequency) in &self.han {
                jieba.add_word(word, *frequency, None);
            }
            jieba
        })
    }

    pub fn check_nesting(&self, options: &PartOptions) -> Result<()> {
        let words = self.han.iter().map(|(word, _)| word).chain(self.mixed.values().flatten());
        let mut words: Vec<&str> = words.map(String::as_str).collect();
        words.sort_unstable();
        words.dedup();
        let mut prefixes: Vec<&str> = Vec::new();
        for word in words {
            prefixes.retain(|prefix| word.starts_with(prefix));
            prefixes.push(word);
            if prefixes.len() > MAX_NESTED {
                return Err(options.invalid(format!(
                    "[{word:.60}] starts with {MAX_NESTED} others of the [user_words]"
                )));
            }
        }
        Ok(())
    }

    /// Where the mixed words stand in `text`, leftmost and longest first, without overlap.
    pub fn mixed_words(&self, text: &str) -> Vec<Range<usize>> {
        without_overlap(self.overlapping_mixed_words(text))
    }

    /// As [`Self::mixed_words`], but also finds words inside longer runs of letters and digits.
    pub fn mixed_substrings(&self, text: &str) -> Vec<Range<usize>> {
        without_overlap(self.find_mixed(text, |_| false))
    }

    /// Every mixed word in `text`, leftmost and longest first. None starts or ends between two
    /// letters or digits, so `5g` is not found in `15g`.
    pub fn overlapping_mixed_words(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        self.find_mixed(text, |c| SPELLED.contains(c))
    }

    /// No word starts or ends between two characters that `joins` holds for.
    fn find_mixed(
        &self,
        text: &str,
        joins: fn(char) -> bool,
    ) -> impl Iterator<Item = Range<usize>> {
        let is_edge =
            move |at: usize| !(text[..at].ends_with(joins) && text[at..].starts_with(joins));
        let searched = if self.mixed.is_empty() { "" } else { text };
        searched.char_indices().flat_map(move |(at, first)| {
            let alike = self.mixed.get(&fold(first)).filter(|_| is_edge(at));
            alike.into_iter().flatten().filter_map(move |word| {
                let mut chars = text[at..].chars();
                let matches = word.chars().all(|c| chars.next().map(fold) == Some(c));
                let end = text.len() - chars.as_str().len();
                (matches && is_edge(end)).then_some(at..end)
            })
        })
    }
}

fn without_overlap(spans: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut apart: Vec<Range<usize>> = Vec::new();
    for span in spans {
        if apart.last().is_none_or(|last| last.end <= span.start) {
            apart.push(span);
        }
    }
    apart
}

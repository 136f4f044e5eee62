//! The `_analyze` request: which tokens a text gives, in Elasticsearch's JSON.

use std::sync::Arc;

use serde_json::{Value, json};
use shoal_base::cancel;

use crate::analyzer::Analyzer;
use crate::analyzers::Analyzers;
use crate::budget::BUDGET;
use crate::built::Built;
use crate::char_filter::Rewritten;
use crate::error::{Error, Result};
use crate::options::PartOptions;
use crate::stream::Stream;

/// The positions between two texts, unless the analyzer or the field says otherwise.
const TEXT_GAP: u32 = 100;

impl Analyzers {
    /// Answers the body of an `_analyze` request. `of_field` gives a field's analyzer and position
    /// gap, `None` if the field is not mapped, or the reason why it has no analyzer.
    pub fn analyze(
        &self,
        body: &Value,
        of_field: impl FnOnce(&str) -> Result<Option<(Arc<Analyzer>, u32)>, String>,
    ) -> Result<Value> {
        let mut options = PartOptions::new("_analyze".into(), body)?;
        let texts = options.lines("text")?.filter(|texts| !texts.is_empty());
        let texts = texts.ok_or_else(|| Error::Request("needs a [text]".into()))?;
        let explain = options.flag("explain", false)?;
        let attributes = options.list("attributes")?.unwrap_or_default();
        let field = options.string("field")?;
        let (analyzer, gap) = match (self.requested(body, &mut options)?, field) {
            (Some(analyzer), _) => (analyzer, None),
            (None, field) => {
                let found = field.as_deref().map(of_field).transpose();
                match found.map_err(|problem| options.invalid(problem))?.flatten() {
                    Some((analyzer, gap)) => (analyzer, Some(gap)),
                    None => (self.named("default")?, None),
                }
            }
        };
        if let Some(key) = options.first_unread() {
            return Err(Error::RequestOption(key.into()));
        }
        texts.iter().try_for_each(|text| analyzer.check(text))?;
        let default_gap = if analyzer.built_in { 0 } else { TEXT_GAP };
        let answer = Answer {
            texts: &texts,
            gap: gap.or(analyzer.position_increment_gap).unwrap_or(default_gap),
            limit: self.parts.limits.token_count,
            attributes: explain.then_some(&attributes),
        };
        if explain {
            return Ok(json!({ "detail": answer.detail(&analyzer)? }));
        }
        Ok(json!({ "tokens": answer.tokens(&analyzer)? }))
    }

    /// The analyzer that the request names or spells out.
    fn requested(&self, body: &Value, options: &mut PartOptions) -> Result<Option<Arc<Analyzer>>> {
        let given = |key: &&str| !body[key].is_null() && body[key] != json!([]);
        let chain = ["tokenizer", "filter", "char_filter"].into_iter().find(given);
        let mut choices = ["analyzer", "normalizer"].into_iter().filter(given).chain(chain);
        if let (Some(one), Some(other)) = (choices.next(), choices.next()) {
            return Err(Error::Request(format!("takes [{one}] or [{other}], not both")));
        }
        let (analyzer, normalizer) = (options.string("analyzer")?, options.string("normalizer")?);
        let tokenizer = options.value("tokenizer");
        let filters =
            json!({"char_filter": options.value("char_filter"), "filter": options.value("filter")});
        let built = &mut Built::limited();
        Ok(Some(if let Some(name) = analyzer {
            self.named(&name)?
        } else if let Some(name) = normalizer {
            self.normalizer(&name).ok_or(Error::Unknown { role: "normalizer", name })?
        } else if let Some(tokenizer) = tokenizer {
            let mut filters = PartOptions::new("_analyze".into(), &filters)?;
            Arc::new(self.parts.chain("_custom", &tokenizer, &mut filters, built)?)
        } else if chain.is_some() {
            Arc::new(self.parts.normalizer("_custom", &filters, built)?)
        } else {
            return Ok(None);
        }))
    }
}

struct Answer<'a> {
    texts: &'a [String],
    gap: u32,
    limit: usize,
    /// With `explain`, the further attributes to show: all of them if it is empty.
    attributes: Option<&'a [String]>,
}

impl Answer<'_> {
    /// The tokens after each part of the analyzer.
    fn detail(&self, analyzer: &Analyzer) -> Result<Value> {
        let stage = |name: &str, filters: usize| -> Result<Value> {
            let mut partial = analyzer.clone();
            partial.filters.truncate(filters);
            Ok(json!({"name": name, "tokens": self.tokens(&partial)?}))
        };
        if analyzer.built_in {
            let whole = stage(&analyzer.name, analyzer.filters.len())?;
            return Ok(json!({"custom_analyzer": false, "analyzer": whole}));
        }
        let char_filters = analyzer.char_filters.iter().enumerate().map(|(index, filter)| {
            let so_far = &analyzer.char_filters[..=index];
            let texts =
                self.texts.iter().map(|text| json!(Rewritten::new(text, so_far, BUDGET).text()));
            json!({"name": filter.name, "filtered_text": texts.collect::<Value>()})
        });
        let filters = analyzer.filters.iter().zip(1..).map(|(filter, n)| stage(&filter.name, n));
        Ok(json!({
            "custom_analyzer": true,
            "charfilters": char_filters.collect::<Value>(),
            "tokenizer": stage(&analyzer.tokenizer.name, 0)?,
            "tokenfilters": filters.collect::<Result<Value>>()?,
        }))
    }

    fn tokens(&self, analyzer: &Analyzer) -> Result<Vec<Value>> {
        let marks_keywords = analyzer.filters.iter().any(|filter| filter.part.uses_keywords());
        let mut bytes = 0;
        let (mut shown, mut first_position, mut first_offset) = (Vec::new(), 0, 0);
        for text in self.texts {
            let Stream { tokens, positions, .. } = analyzer.stream(text);
            if shown.len() + tokens.len() > self.limit {
                return Err(Error::TooManyTokens { limit: self.limit });
            }
            bytes += tokens.iter().map(|token| token.text.len()).sum::<usize>();
            if bytes > BUDGET {
                return Err(Error::TooMuch { analyzer: analyzer.name.clone(), bytes: text.len() });
            }
            cancel::check_room(text.len() * size_of::<usize>());
            let offsets = utf16_offsets(text);
            for token in tokens {
                cancel::check();
                let mut entry = json!({
                    "token": token.text,
                    "start_offset": first_offset + offsets[token.start],
                    "end_offset": first_offset + offsets[token.end],
                    "type": token.kind.name(),
                    "position": first_position + u64::from(token.position),
                });
                if token.position_length > 1 {
                    entry["positionLength"] = token.position_length.into();
                }
                if self.shows("bytes") {
                    entry["bytes"] = in_hexadecimal(&token.text).into();
                }
                if self.shows("keyword") && marks_keywords {
                    entry["keyword"] = token.keyword.into();
                }
                if self.shows("positionLength") {
                    entry["positionLength"] = token.position_length.into();
                }
                if self.shows("termFrequency") {
                    entry["termFrequency"] = 1.into();
                }
                shown.push(entry);
            }
            first_position += u64::from(positions) + u64::from(self.gap);
            first_offset += offsets[text.len()] + 1;
        }
        Ok(shown)
    }

    fn shows(&self, attribute: &str) -> bool {
        self.attributes.is_some_and(|wanted| {
            wanted.is_empty() || wanted.iter().any(|name| name.eq_ignore_ascii_case(attribute))
        })
    }
}

/// The bytes of `text`, as in `[61 62]`.
fn in_hexadecimal(text: &str) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut shown = String::from("[");
    for (at, byte) in text.bytes().enumerate() {
        cancel::check_at(at);
        if at > 0 {
            shown.push(' ');
        }
        if byte >= 16 {
            shown.push(DIGITS[usize::from(byte / 16)].into());
        }
        shown.push(DIGITS[usize::from(byte % 16)].into());
    }
    shown + "]"
}

/// The UTF-16 offset for each UTF-8 offset, the end included.
fn utf16_offsets(text: &str) -> Vec<usize> {
    let (mut offsets, mut units) = (Vec::with_capacity(text.len() + 1), 0);
    for c in text.chars() {
        offsets.extend(std::iter::repeat_n(units, c.len_utf8()));
        units += c.len_utf16();
    }
    offsets.push(units);
    offsets
}

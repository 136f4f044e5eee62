//! Shows where a query matched, by analysing a hit's text again.
//!
//! One implementation serves the types `unified`, `plain` and `fvh`: `query_terms` finds the marks in
//! each value, and `fragments` cuts the text around them.

mod boundaries;
mod characters;
mod fragments;
mod options;
mod query_terms;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value};
use shoal_analysis::{Analyzer, Substrings};
use shoal_base::{Options, cancel, scalar_text};
use shoal_mapping::{Field, NESTED_PATH, Storage, ValueKind};
use shoal_query::{Context, Error, Query};
use shoal_search::Result;

use self::boundaries::forward;
use self::options::{Style, listed_fields, strings};
use self::query_terms::{Mark, QueryTerms};

/// The `highlight` of one request, for one index.
pub struct Highlighter {
    fields: Vec<FieldHighlighter>,
}

struct FieldHighlighter {
    name: String,
    field: Field,
    /// The field's own analyzer with the terms to look for, and those of its `matched_fields`.
    readings: Vec<(Arc<Analyzer>, QueryTerms)>,
    style: Style,
    /// The index's limit on the characters to analyse.
    limit: usize,
}

impl Highlighter {
    pub fn new(options: &Value, query: &Query, context: &Context) -> Result<Self> {
        let mut options = Options::new("highlight", options)?;
        let style = Style::default().with(&mut options)?;
        let shared = highlight_query(&mut options, context)?;
        let listed = options.get("fields").map(listed_fields).transpose()?.unwrap_or_default();
        options.finish()?;
        let mut fields: Vec<FieldHighlighter> = Vec::new();
        for (pattern, options) in listed {
            let mut options = Options::new("highlight", options)?;
            let style = style.with(&mut options)?;
            let own = highlight_query(&mut options, context)?;
            let query = own.as_ref().or(shared.as_ref()).unwrap_or(query);
            let matched = strings(&mut options, "matched_fields")?.unwrap_or_default();
            options.finish()?;
            for (name, field) in context.mapping.fields_matching(pattern) {
                cancel::check();
                if field.kind.value_kind() == ValueKind::String {
                    fields.retain(|other| other.name != name);
                    fields
                        .push(FieldHighlighter::new(name, field, &matched, query, &style, context));
                }
            }
        }
        Ok(Self { fields })
    }

    /// The fragments of each field that has any.
    pub fn highlight(
        &self,
        source: &Value,
        stored: &Map<String, Value>,
    ) -> Result<Map<String, Value>> {
        let mut highlights = Map::new();
        for field in &self.fields {
            let fragments = field.highlight(source, stored)?;
            if !fragments.is_empty() {
                highlights.insert(field.name.clone(), fragments.into());
            }
        }
        Ok(highlights)
    }
}

fn highlight_query(options: &mut Options, context: &Context) -> Result<Option<Query>> {
    Ok(options
        .get("highlight_query")
        .map(|query| shoal_query::parse(query, context))
        .transpose()?)
}

impl FieldHighlighter {
    fn new(
        name: &str,
        field: &Field,
        matched: &[String],
        query: &Query,
        style: &Style,
        context: &Context,
    ) -> Self {
        let others = matched.iter().filter_map(|name| context.mapping.field(name));
        let others = others.filter(|other| other.name != field.name);
        let reading = |field: &Field| {
            let mut terms = QueryTerms::default();
            query.visit(&mut |leaf| {
                let of_characters = leaf.field().strip_suffix(Substrings::CHARACTERS);
                let searched = of_characters.unwrap_or(leaf.field());
                if searched != &*field.name
                    && (style.require_field_match || searched == NESTED_PATH)
                {
                    return;
                }
                match of_characters.and_then(|name| context.mapping.field(name)?.analyzer.as_ref())
                {
                    Some(analyzer) => terms.add_characters(&leaf, analyzer),
                    None => terms.add(&leaf),
                }
            });
            field.analyzer.clone().zip((!terms.is_empty()).then_some(terms))
        };
        Self {
            name: name.into(),
            field: field.clone(),
            readings: std::iter::once(field).chain(others).filter_map(reading).collect(),
            style: style.clone(),
            limit: context.settings.max_analyzed_offset,
        }
    }

    fn highlight(&self, source: &Value, stored: &Map<String, Value>) -> Result<Vec<String>> {
        cancel::check();
        let style = &self.style;
        if self.readings.is_empty() && style.no_match_size == 0 {
            return Ok(Vec::new());
        }
        let values = self.values(source, stored);
        // Values count as one text, with one character between each two.
        let lengths: Vec<usize> = values.iter().map(|text| text.chars().count() + 1).collect();
        let length = lengths.iter().sum::<usize>().saturating_sub(1);
        let analysed = self.analysed_length(length)?;
        let offsets =
            lengths.iter().scan(0, |next, length| Some(std::mem::replace(next, *next + length)));
        let mut marked = Vec::new();
        for (text, offset) in
            values.iter().zip(offsets).take_while(|(_, offset)| *offset <= analysed)
        {
            marked.push((text, self.marks(text, analysed - offset)?, offset));
        }
        let whole = self.field.kind.storage() != Storage::Tokens || style.number_of_fragments == 0;
        let cut = marked
            .iter()
            .flat_map(|(text, marks, offset)| fragments::cut(text, marks, *offset, whole, style));
        let fragments: Vec<_> = cut.collect();
        if fragments.is_empty() {
            let first =
                values.iter().find(|text| !text.is_empty()).filter(|_| style.no_match_size > 0);
            return Ok(Vec::from_iter(
                first.map(|text| fragments::opening(text, style.no_match_size).render(style)),
            ));
        }
        let wanted =
            if style.number_of_fragments == 0 { usize::MAX } else { style.number_of_fragments };
        let mut chosen: Vec<usize> = (0..fragments.len()).collect();
        if style.best_first || chosen.len() > wanted {
            let scores = fragments::scores(&fragments, length);
            chosen.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
            chosen.truncate(wanted);
            if !style.best_first {
                chosen.sort_unstable();
            }
        }
        Ok(chosen.into_iter().map(|at| fragments[at].render(style)).collect())
    }

    fn values<'a>(&self, source: &'a Value, stored: &'a Map<String, Value>) -> Vec<Cow<'a, str>> {
        let limit = self.field.ignore_above;
        let values = match stored.get(&*self.field.name) {
            Some(Value::Array(values)) => values.iter().collect(),
            _ => self.field.source_values(source, ""),
        };
        let values = values.into_iter().filter_map(scalar_text);
        values.filter(|text| text.len() <= limit || text.encode_utf16().count() <= limit).collect()
    }

    /// The last character at which a mark may start.
    fn analysed_length(&self, length: usize) -> Result<usize> {
        let (name, limit) = (&self.name, self.limit);
        match self.style.max_analyzed_offset {
            Some(usize::MAX) => Ok(limit),
            Some(asked) if asked <= limit => Ok(asked),
            _ if length <= limit => Ok(length),
            _ => Err(Error::Argument(format!(
                "[{name}] has {length} characters to highlight, and [index.highlight.max_analyzed_offset] \
                 allows {limit}: raise it, or give [max_analyzed_offset] to highlight only the start"
            ))
            .into()),
        }
    }

    /// The marks that start within `characters`, in order.
    fn marks(&self, text: &str, characters: usize) -> Result<Vec<Mark>> {
        cancel::check();
        // Enough to finish a word that starts just within the limit.
        const LONGEST_WORD: usize = 256;
        let last = forward(text, 0, characters);
        let text = if self.field.kind.storage() == Storage::Tokens {
            &text[..forward(text, last, LONGEST_WORD)]
        } else {
            text
        };
        let mut marks = Vec::new();
        for (analyzer, terms) in &self.readings {
            analyzer.check_size(text).map_err(|error| Error::Argument(error.to_string()))?;
            terms.find(analyzer, text, last, &mut marks);
        }
        marks.sort_unstable_by_key(|mark| (mark.bytes.start, mark.bytes.end, mark.term, mark.part));
        marks.dedup_by_key(|mark| (mark.bytes.clone(), mark.term));
        marks.truncate(self.style.phrase_limit);
        Ok(marks)
    }
}

//! Choosing a definition for a field that a document brings: by a template, or by its value.

use std::sync::LazyLock;

use jiff::tz::TimeZone;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};
use shoal_analysis::{MAX_REGEX_BYTES, MAX_REGEXES};
use shoal_base::{DEFAULT_DATE_FORMAT, DateFormat};

use crate::definition::{Definition, canonical_root};
use crate::guess::{GUESSED, NumberGuess};
use crate::json::{Node, Scalar, as_strings};
use crate::numbers::is_spelled_whole;
use crate::{Error, Result, digest, wildcard_match};

const DETECTED_TYPES: [&str; 8] =
    ["*", "object", "string", "long", "double", "boolean", "date", "binary"];
const SQL_DATE_FORMAT: &str = "strict_date_optional_time||strict_sql_date_time||epoch_millis";
const SHORT_HOUR_FORMAT: &str =
    "strict_date_optional_time||strict_sql_date_time||uuuu-MM-dd H:mm[:ss]||epoch_millis";
/// The dates that are detected by default, each with the `format` that its field gets.
const DATE_FORMATS: [(&str, Option<&str>); 4] = [
    ("strict_date_optional_time", None),
    ("yyyy/MM/dd HH:mm:ss||yyyy/MM/dd", Some("yyyy/MM/dd HH:mm:ss||yyyy/MM/dd||epoch_millis")),
    ("strict_sql_date_time", Some(SQL_DATE_FORMAT)),
    ("uuuu-MM-dd H:mm[:ss]", Some(SHORT_HOUR_FORMAT)),
];

/// Every spelling that a guessed date could come to read, for the values of queries.
pub(crate) static ANY_GUESSED_DATE: LazyLock<DateFormat> = LazyLock::new(|| {
    let detected = DATE_FORMATS.map(|(spec, _)| spec).join("||");
    DateFormat::new(&format!("{detected}||epoch_millis")).expect("the formats are valid")
});

pub(crate) struct DynamicRules {
    templates: Vec<Template>,
    /// The formats that detect dates, each with the `format` that its field gets. There may be none.
    date_formats: Vec<(DateFormat, Option<String>)>,
    declares_date_formats: bool,
    numeric_detection: bool,
}

struct Template {
    conditions: Vec<Condition>,
    mapping: Value,
}

struct Condition {
    subject: Subject,
    any_of: Vec<Pattern>,
    wanted: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Name,
    Path,
    Type,
}

enum Pattern {
    Wildcard(String),
    Regex(Regex),
}

impl DynamicRules {
    pub fn new(root: &Definition) -> Result<Self> {
        let templates =
            root.get("dynamic_templates").and_then(Value::as_array).into_iter().flatten();
        let mut regexes = 0;
        let specs: Vec<(String, Option<String>)> = match root.get("dynamic_date_formats") {
            _ if root.get("date_detection") == Some(&json!(false)) => Vec::new(),
            Some(given) => (as_strings(given)
                .filter(|specs| !specs.iter().any(|spec| spec.contains("epoch_"))))
            .ok_or_else(|| {
                Error::Mapping("[dynamic_date_formats] must be formats, and not epoch ones".into())
            })?
            .into_iter()
            .map(|spec| (spec.clone(), Some(spec)))
            .collect(),
            None => DATE_FORMATS.map(|(spec, given)| (spec.into(), given.map(Into::into))).into(),
        };
        Ok(Self {
            templates: templates
                .map(|entry| Template::new(entry, &mut regexes))
                .collect::<Result<_>>()?,
            date_formats: specs
                .into_iter()
                .map(|(spec, given)| Ok((DateFormat::new(&spec)?, given)))
                .collect::<Result<_>>()?,
            declares_date_formats: root.contains_key("dynamic_date_formats"),
            numeric_detection: root.get("numeric_detection") == Some(&json!(true)),
        })
    }

    /// The definition of a new field whose first value is `sample`.
    pub fn define(&self, path: &str, name: &str, sample: &Node) -> Value {
        let template = |detected| self.template(path, name, detected);
        let mut guess = self.guess(sample);
        let mut chosen = template(guess.detected);
        // Elasticsearch takes such a date for a string, so a template for strings is meant for it.
        if chosen.is_none() && guess.is_sql_date() && template("string").is_some() {
            (guess, chosen) = (Guess::TEXT, template("string"));
        }
        guess.definition(name, chosen)
    }

    /// The definition that a template gives a new field of the `detected` type, if one fits.
    pub fn define_by_template(&self, path: &str, detected: &str) -> Option<Value> {
        let name = path.rsplit('.').next().unwrap_or(path);
        let template = self.template(path, name, detected)?;
        let guess = match detected {
            "string" => Guess::TEXT,
            "long" | "double" | "date" => Guess { can_widen: true, ..Guess::plain(detected) },
            _ => Guess::plain(detected),
        };
        Some(guess.definition(name, Some(template)))
    }

    fn template(&self, path: &str, name: &str, detected: &str) -> Option<&Template> {
        self.templates.iter().find(|template| template.fits(path, name, detected))
    }

    /// The definition of a guessed date that reads `text`, if that looks like a date.
    pub fn guess_date(&self, text: &str) -> Option<Value> {
        let format = self.date(text).filter(|guess| guess.can_widen)?.format;
        Some(
            json!({"type": "date", "format": format.unwrap_or(DEFAULT_DATE_FORMAT), GUESSED: true}),
        )
    }

    fn guess(&self, sample: &Node) -> Guess<'_> {
        match sample {
            Node::Scalar(Scalar::Bool(_)) => Guess::plain("boolean"),
            Node::Scalar(Scalar::Number(text)) => Guess::number(text).unwrap_or(Guess::TEXT),
            // Digits are no date, though 2024 fits the ISO format.
            Node::Scalar(Scalar::Text(text)) => match Guess::number(text) {
                Some(number) if self.numeric_detection => number,
                Some(_) => Guess::TEXT,
                None => self.date(text).unwrap_or(Guess::TEXT),
            },
            _ => Guess::plain("object"),
        }
    }

    fn date(&self, text: &str) -> Option<Guess<'_>> {
        let fits = |format: &DateFormat| format.parse(text, &TimeZone::UTC, false).is_ok();
        let (_, given) = self.date_formats.iter().find(|(format, _)| fits(format))?;
        let can_widen = !self.declares_date_formats;
        Some(Guess { format: given.as_deref(), can_widen, ..Guess::plain("date") })
    }
}

/// What a first value says of its field.
struct Guess<'a> {
    /// The type as the `match_mapping_type` of a template names it.
    detected: &'a str,
    kind: &'a str,
    format: Option<&'a str>,
    can_widen: bool,
}

impl<'a> Guess<'a> {
    const TEXT: Self = Self { detected: "string", ..Self::plain("text") };

    const fn plain(kind: &'a str) -> Self {
        Self { detected: kind, kind, format: None, can_widen: false }
    }

    /// The definition of the field `name`: that of the `chosen` template, completed by this guess.
    fn definition(&self, name: &str, chosen: Option<&Template>) -> Value {
        let mut definition = match chosen {
            Some(template) => fill_in(&template.mapping, name, self.kind),
            None if self.kind == "text" || self.is_sql_date() => {
                let limit = digest::LONGEST_PLAIN_VALUE;
                json!({"fields": {"keyword": {"type": "keyword", "ignore_above": limit, GUESSED: true}}})
            }
            None => json!({}),
        };
        let declares = |key: &str| {
            let given = chosen.and_then(|template| template.mapping.get(key));
            given.is_some_and(|value| !value.is_null() && value != "{dynamic_type}")
        };
        if !declares("type") {
            definition["type"] = self.kind.into();
            if self.can_widen && !declares("format") {
                definition[GUESSED] = true.into();
            }
        }
        if let Some(format) =
            self.format.filter(|_| definition["type"] == "date" && !declares("format"))
        {
            definition["format"] = format.into();
        }
        definition
    }

    fn is_sql_date(&self) -> bool {
        matches!(self.format, Some(SQL_DATE_FORMAT | SHORT_HOUR_FORMAT))
    }

    fn number(text: &str) -> Option<Self> {
        let needed = NumberGuess::of_value(text)?;
        let detected = if is_spelled_whole(text) { "long" } else { "double" };
        let kind = if detected == "long" || needed.beyond_double {
            needed.kind.name()
        } else {
            text.parse().is_ok_and(f64::is_finite).then_some("double")?
        };
        Some(Self { detected, kind, format: None, can_widen: true })
    }
}

impl Template {
    /// Reads a template, and adds the number of its regular expressions to `regexes`.
    fn new(entry: &Value, regexes: &mut usize) -> Result<Self> {
        let only = entry
            .as_object()
            .filter(|members| members.len() == 1)
            .and_then(|members| members.iter().next());
        let Some((name, Value::Object(body))) = only else {
            return Err(Error::Mapping(
                "each of [dynamic_templates] is an object with one key, its name".into(),
            ));
        };
        let wrong =
            |cause: String| Error::Mapping(format!("the dynamic template [{name}] {cause}"));
        let mapping = body
            .get("mapping")
            .filter(|mapping| mapping.is_object())
            .ok_or_else(|| wrong("needs a [mapping]".into()))?;
        // Where the type depends on the value, the mapping can only be checked with a value.
        if mapping["type"].as_str().is_some_and(|kind| kind != "{dynamic_type}") {
            canonical_root(&json!({"properties": {"field": fill_in(mapping, "field", "keyword")}}))
                .map_err(|error| wrong(format!("is wrong: {error}")))?;
        }
        let mut conditions = Vec::new();
        for (key, value) in body {
            let subject = match key.as_str() {
                "mapping" => continue,
                "match_pattern" if value == "regex" || value == "simple" => continue,
                "match" | "unmatch" => Subject::Name,
                "path_match" | "path_unmatch" => Subject::Path,
                "match_mapping_type" | "unmatch_mapping_type" => Subject::Type,
                _ => return Err(wrong(format!("cannot have [{key}] set to {value}"))),
            };
            let pattern = |text: String| match subject {
                Subject::Type if !DETECTED_TYPES.contains(&&*text) => Err(wrong(format!(
                    "matches the type [{text}], which is none of {}",
                    DETECTED_TYPES.join(", ")
                ))),
                Subject::Name | Subject::Path
                    if body.get("match_pattern").is_some_and(|syntax| syntax == "regex") =>
                {
                    *regexes += 1;
                    if *regexes > MAX_REGEXES {
                        return Err(wrong(format!(
                            "goes past {MAX_REGEXES} regular expressions in all"
                        )));
                    }
                    RegexBuilder::new(&format!("^(?:{text})$"))
                        .size_limit(MAX_REGEX_BYTES)
                        .build()
                        .map(Pattern::Regex)
                        .map_err(|error| wrong(format!("has a bad pattern: {error}")))
                }
                _ => Ok(Pattern::Wildcard(text)),
            };
            let texts =
                as_strings(value).ok_or_else(|| wrong(format!("needs strings for [{key}]")))?;
            let any_of = texts.into_iter().map(pattern).collect::<Result<_>>()?;
            conditions.push(Condition { subject, any_of, wanted: !key.contains("unmatch") });
        }
        Ok(Self { conditions, mapping: mapping.clone() })
    }

    /// A template without conditions fits nothing.
    fn fits(&self, path: &str, name: &str, detected: &str) -> bool {
        let holds = |condition: &Condition| {
            let subject = match condition.subject {
                Subject::Name => name,
                Subject::Path => path,
                Subject::Type => detected,
            };
            let found = condition.any_of.iter().any(|pattern| match pattern {
                Pattern::Wildcard(pattern) => wildcard_match(pattern, subject),
                Pattern::Regex(pattern) => pattern.is_match(subject),
            });
            found == condition.wanted
        };
        !self.conditions.is_empty() && self.conditions.iter().all(holds)
    }
}

/// Replaces `{name}` and `{dynamic_type}` in keys and strings.
fn fill_in(template: &Value, name: &str, kind: &str) -> Value {
    let fill = |text: &str| text.replace("{dynamic_type}", kind).replace("{name}", name);
    match template {
        Value::String(text) => fill(text).into(),
        Value::Array(items) => items.iter().map(|item| fill_in(item, name, kind)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| (fill(key), fill_in(member, name, kind))).collect()
        }
        other => other.clone(),
    }
}

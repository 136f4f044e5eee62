//! Choosing a definition for a field that a document brings: by a template, or by its value.

use jiff::tz::TimeZone;
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};
use shoal_analysis::{MAX_REGEX_BYTES, MAX_REGEXES};

use crate::definition::{Definition, canonical_root};
use crate::json::{Node, Scalar, as_strings};
use crate::{DateFormat, Error, Result, wildcard_match};

const DETECTED_TYPES: [&str; 8] =
    ["*", "object", "string", "long", "double", "boolean", "date", "binary"];
const DATE_FORMATS: [&str; 2] = ["strict_date_optional_time", "yyyy/MM/dd HH:mm:ss||yyyy/MM/dd"];

pub(crate) struct DynamicRules {
    templates: Vec<Template>,
    /// Each with the `format` that a field gets by it. Empty if dates are not detected.
    date_formats: Vec<(DateFormat, Option<String>)>,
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
                .filter(|specs| !specs.iter().any(|it| it.contains("epoch_"))))
            .ok_or_else(|| {
                Error::Mapping("[dynamic_date_formats] must be formats, and not epoch ones".into())
            })?
            .into_iter()
            .map(|spec| (spec.clone(), Some(spec)))
            .collect(),
            None => {
                let [iso, slashes] = DATE_FORMATS.map(str::to_owned);
                vec![(iso, None), (slashes.clone(), Some(slashes + "||epoch_millis"))]
            }
        };
        Ok(Self {
            templates: templates
                .map(|entry| Template::new(entry, &mut regexes))
                .collect::<Result<_>>()?,
            date_formats: specs
                .into_iter()
                .map(|(spec, given)| Ok((DateFormat::new(&spec)?, given)))
                .collect::<Result<_>>()?,
            numeric_detection: root.get("numeric_detection") == Some(&json!(true)),
        })
    }

    /// The definition of a new field whose first value is `sample`.
    pub fn define(&self, path: &str, name: &str, sample: &Node) -> Value {
        let (detected, format) = self.detect(sample);
        let kind = match detected {
            "string" => "text",
            "double" => "float",
            other => other,
        };
        let mut definition = match self.templates.iter().find(|it| it.fits(path, name, detected)) {
            Some(template) => fill_in(&template.mapping, name, kind),
            None if kind == "text" => {
                json!({"fields": {"keyword": {"type": "keyword", "ignore_above": 256}}})
            }
            None => json!({}),
        };
        if definition["type"].is_null() {
            definition["type"] = kind.into();
        }
        if let Some(format) =
            format.filter(|_| definition["type"] == "date" && definition["format"].is_null())
        {
            definition["format"] = format.into();
        }
        definition
    }

    /// The type as templates name it, and the format of a date.
    fn detect(&self, sample: &Node) -> (&'static str, Option<&str>) {
        let number = |text: &str| match text.parse::<i64>() {
            Ok(_) => Some("long"),
            Err(_) => text.parse().is_ok_and(f64::is_finite).then_some("double"),
        };
        match sample {
            Node::Scalar(Scalar::Bool(_)) => ("boolean", None),
            Node::Scalar(Scalar::Number(text)) => (number(text).unwrap_or("double"), None),
            // Digits are no date, though 2024 fits the ISO format.
            Node::Scalar(Scalar::Text(text)) => match number(text) {
                Some(kind) => (if self.numeric_detection { kind } else { "string" }, None),
                None => (self.date_formats.iter())
                    .find(|(format, _)| format.parse(text, &TimeZone::UTC, false).is_ok())
                    .map_or(("string", None), |(_, given)| ("date", given.as_deref())),
            },
            _ => ("object", None),
        }
    }
}

impl Template {
    /// Adds its regular expressions to the count of `regexes`.
    fn new(entry: &Value, regexes: &mut usize) -> Result<Self> {
        let only = entry.as_object().filter(|it| it.len() == 1).and_then(|it| it.iter().next());
        let Some((name, Value::Object(body))) = only else {
            return Err(Error::Mapping(
                "each of [dynamic_templates] is an object with one key, its name".into(),
            ));
        };
        let wrong =
            |cause: String| Error::Mapping(format!("the dynamic template [{name}] {cause}"));
        let mapping = body
            .get("mapping")
            .filter(|it| it.is_object())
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
                    if body.get("match_pattern").is_some_and(|it| it == "regex") =>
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
            members.iter().map(|(key, it)| (fill(key), fill_in(it, name, kind))).collect()
        }
        other => other.clone(),
    }
}

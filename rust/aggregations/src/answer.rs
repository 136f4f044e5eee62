//! Merged results: what pipelines read and add to, and what becomes the response's JSON.

use serde_json::{Map, Value};
use shoal_base::cancel;
use shoal_search::expression::float;

use crate::key::Key;

pub(crate) type Object = Map<String, Value>;

pub(crate) struct Answer<'s> {
    pub name: &'s str,
    pub type_name: &'s str,
    pub meta: Option<&'s Value>,
    pub body: Body<'s>,
}

pub(crate) enum Body<'s> {
    Metric(Object),
    Single(Group<'s>),
    Many(Many<'s>),
}

pub(crate) struct Many<'s> {
    /// What comes before `buckets`.
    pub head: Object,
    pub groups: Vec<Group<'s>>,
    /// Whether `buckets` is an object, by label, and not a list.
    pub keyed: bool,
}

/// A merged bucket.
pub(crate) struct Group<'s> {
    pub key: Key,
    /// The bucket's name, where it is not the `key_as_string` or `key` among its fields.
    pub label: Option<String>,
    /// What comes before `doc_count`.
    pub fields: Object,
    pub count: u64,
    pub answers: Vec<Answer<'s>>,
}

/// An object with these entries.
pub(crate) fn object<const N: usize>(entries: [(&str, Value); N]) -> Object {
    entries.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Group<'_> {
    /// The key as text.
    pub fn name(&self) -> String {
        let shown = self.fields.get("key_as_string").or_else(|| self.fields.get("key"));
        match (&self.label, shown) {
            (Some(text), _) | (None, Some(Value::String(text))) => text.clone(),
            (None, Some(other)) => other.to_string(),
            (None, None) => String::new(),
        }
    }

    fn render(self, typed_keys: bool) -> Object {
        let mut object = self.fields;
        object.insert("doc_count".into(), self.count.into());
        render_into(&mut object, self.answers, typed_keys);
        object
    }
}

impl Answer<'_> {
    /// A metric's number by its name in a path; `None` asks for `value`. NaN stands for none.
    pub fn number(&self, name: Option<&str>) -> f64 {
        let Body::Metric(fields) = &self.body else { return f64::NAN };
        let name = name.unwrap_or("value");
        let percentile = || {
            let percent = name.parse::<f64>().ok()?;
            match fields.get("values")? {
                Value::Array(list) => {
                    list.iter().find(|entry| entry["key"] == percent)?.get("value")
                }
                keyed => keyed.get(float(percent)),
            }
        };
        let bound = || fields.get("std_deviation_bounds")?.get(name.strip_prefix("std_")?);
        let found = fields.get(name).or_else(percentile).or_else(bound);
        found.and_then(Value::as_f64).unwrap_or(f64::NAN)
    }
}

pub(crate) fn render_into(out: &mut Object, answers: Vec<Answer>, typed_keys: bool) {
    for answer in answers {
        cancel::check();
        let mut object = match answer.body {
            Body::Metric(fields) => fields,
            Body::Single(group) => group.render(typed_keys),
            Body::Many(Many { mut head, groups, keyed }) => {
                let groups = groups.into_iter();
                let buckets = match keyed {
                    true => groups.map(|group| (group.name(), group.render(typed_keys))).collect(),
                    false => groups.map(|group| group.render(typed_keys)).collect(),
                };
                head.insert("buckets".into(), buckets);
                head
            }
        };
        if let Some(meta) = answer.meta {
            object.shift_insert(0, "meta".into(), meta.clone());
        }
        let name = match typed_keys {
            true => format!("{}#{}", answer.type_name, answer.name),
            false => answer.name.to_owned(),
        };
        out.insert(name, object.into());
    }
}

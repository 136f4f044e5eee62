//! Dotted field names: matching them, and following them into a source.

use serde_json::Value;

/// The most names or patterns in one list of fields. Each is tried on every field of every hit.
pub const MAX_PATTERNS: usize = 4096;

/// Whether `name` fits `pattern`, in which `*` stands for any text, dots included.
pub fn wildcard_match(pattern: &str, name: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(between) = name.strip_prefix(head).and_then(|name| name.strip_suffix(tail)) else {
        return false;
    };
    middle.split('*').try_fold(between, |left, part| Some(left.split_once(part)?.1)).is_some()
}

/// The values at `path`, in order, with arrays flattened. A key with dots counts as the objects
/// that it spells out.
pub fn values_at<'a>(source: &'a Value, path: &str) -> Vec<&'a Value> {
    let mut found = Vec::new();
    collect(source, Some(path), &|_| false, &mut found);
    found
}

/// As [`values_at`], but the arrays at the end of the path that are `whole` stay one value.
pub(crate) fn collect<'a>(
    value: &'a Value,
    path: Option<&str>,
    whole: &impl Fn(&[Value]) -> bool,
    found: &mut Vec<&'a Value>,
) {
    match (value, path) {
        (Value::Array(items), _) if path.is_some() || !whole(items) => {
            items.iter().for_each(|item| collect(item, path, whole, found));
        }
        (_, None) => found.push(value),
        (Value::Object(members), Some(path)) => {
            for (key, member) in members {
                if key == path {
                    collect(member, None, whole, found);
                } else if let Some(rest) = below(path, key) {
                    collect(member, Some(rest), whole, found);
                }
            }
        }
        _ => {}
    }
}

/// What `path` adds to `object`, if it lies inside it.
pub(crate) fn below<'a>(path: &'a str, object: &str) -> Option<&'a str> {
    path.strip_prefix(object)?.strip_prefix('.')
}

pub(crate) fn join(object: &str, name: &str) -> String {
    if object.is_empty() { name.to_owned() } else { format!("{object}.{name}") }
}

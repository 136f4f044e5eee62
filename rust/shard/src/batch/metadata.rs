//! Lines that carry their own id: a document with `_id`, or a hit with its document in `_source`.

use serde_json::value::RawValue;

use crate::update::Members;

/// What a hit may have beside the members whose names begin with `_`.
const HIT_MEMBERS: [&str; 6] =
    ["sort", "fields", "highlight", "inner_hits", "matched_queries", "found"];

/// The document alone, or `None` if `line` needs no change or is not an object.
pub(super) fn without_metadata(line: &[u8]) -> Option<Vec<u8>> {
    let whole: &RawValue = serde_json::from_slice(line).ok()?;
    let Members(mut members) = Members::read(whole.get().as_bytes()).ok()?;
    let names = || members.keys().map(|key| &*key.0);
    // An action of Elasticsearch's Python helpers may be a delete, so it is left to be refused.
    if names().any(|name| name == "_op_type") {
        return None;
    }
    let source = members.iter().find(|(key, _)| key.0 == "_source").map(|(_, value)| value.get());
    if let Some(source) = source {
        let is_hit = names().all(|name| name.starts_with('_') || HIT_MEMBERS.contains(&name));
        return is_hit.then(|| source.into());
    }
    let count = members.len();
    members.retain(|key, _| !matches!(&*key.0, "_id" | "_routing"));
    (members.len() < count).then(|| object(members.iter().map(|(key, value)| (&*key.0, *value))))
}

fn object<'a>(members: impl Iterator<Item = (&'a str, &'a RawValue)>) -> Vec<u8> {
    let mut json = Vec::new();
    serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut json), members)
        .expect("JSON goes to memory");
    json
}

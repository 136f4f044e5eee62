//! Reading JSON Lines, with the ids that the documents hold.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem::Finder;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::metadata::without_metadata;
use super::{Batch, Destination, Entry, Extras, lines};
use crate::ids::AutomaticIds;
use crate::update::Text;
use crate::{Action, Error, Result};

impl Batch {
    /// One item for each line that is not blank. Its id comes from `id_fields`, or else from the
    /// line's own `_id`, or is automatic. Several fields are joined by `|`, with `|` and `\` in
    /// their values escaped by `\`. Input that is read again with the same `id_seed`, which must be
    /// random, gets the same automatic ids.
    pub fn from_lines(
        data: impl AsRef<[u8]> + Send + Sync + 'static,
        id_fields: &[String],
        action: Action,
        id_seed: Option<u128>,
    ) -> Self {
        let (mut batch, mut automatic) = (Self::empty(), AutomaticIds::new(id_seed));
        batch.destinations.insert(Destination::default());
        // Most input has none of these names, and then no line is looked into.
        let mut names = Vec::from(["\"_id\"", "\"_source\"", "\"_routing\""].map(Finder::new));
        names.retain(|name| name.find(data.as_ref()).is_some());
        for (line, body) in lines(data.as_ref()).filter(|(_, body)| !body.is_empty()) {
            let text = &data.as_ref()[body.clone()];
            let has_name = names.iter().any(|name| name.find(text).is_some());
            let document = has_name.then(|| without_metadata(text)).flatten();
            let own = |name| document.as_ref().map_or(Ok(None), |_| own_key(text, name));
            let (mut found, mut automatic_id) = (Ok(()), false);
            let id = batch.add_name(|names| match (id_fields, own("_id")) {
                ([], Ok(None)) => {
                    automatic_id = true;
                    automatic.append_next(names);
                }
                ([], Err(error)) => found = Err(error),
                (fields, Ok(Some(id))) if fields.is_empty() || fields == ["_id"] => *names += &id,
                _ => found = append_id(document.as_deref().unwrap_or(text), id_fields, names),
            });
            let routing = batch.add_name(|names| match own("_routing") {
                Ok(routing) => names.extend(routing),
                Err(error) => found = Err(error),
            });
            let replaced =
                |body| Box::new(Extras { replaced_body: Some(body), ..Extras::default() });
            let entry = Entry {
                action,
                automatic_id: automatic_id || found.is_err(),
                line,
                destination: 0,
                index: None,
                id,
                routing,
                body,
                extras: document.map(replaced),
            };
            batch.push(entry, found);
        }
        Self { data: Box::new(data), ..batch }
    }
}

/// The `_id` or the `_routing` of a line. MongoDB exports an id as `{"$oid": ID}`.
fn own_key<'a>(line: &'a [u8], name: &str) -> Result<Option<Cow<'a, str>>> {
    match find_member(line, name).unwrap_or(None).map(RawValue::get) {
        None | Some("null") => Ok(None),
        Some(value) => id_part(value.as_bytes(), "$oid").or_else(|_| id_part(line, name)).map(Some),
    }
}

fn append_id(source: &[u8], fields: &[String], out: &mut String) -> Result<()> {
    if let [field] = fields {
        return id_part(source, field).map(|id| out.push_str(&id));
    }
    for (at, field) in fields.iter().enumerate() {
        out.extend((at > 0).then_some('|'));
        for c in id_part(source, field)?.chars() {
            out.extend(matches!(c, '|' | '\\').then_some('\\'));
            out.push(c);
        }
    }
    Ok(())
}

/// A string's text, or a number as it is written, but for the `.0` that a data frame adds.
fn id_part<'a>(source: &'a [u8], field: &str) -> Result<Cow<'a, str>> {
    let unreadable = |error| Error::Invalid {
        kind: "document_parsing_exception",
        reason: format!("the document is not a JSON object: {error}"),
    };
    let value = find_member(source, field).map_err(unreadable)?.map(RawValue::get);
    match value.map(|value| (value, value.as_bytes()[0])) {
        Some((text, b'"')) => Ok(serde_json::from_str::<Text>(text).map_err(unreadable)?.0),
        Some((number, b'-' | b'0'..=b'9')) => {
            Ok(number.strip_suffix(".0").unwrap_or(number).into())
        }
        Some((_, b'n')) | None => Err(Error::illegal_argument(format!(
            "the document has no [{field}] to take its id from"
        ))),
        Some(_) => {
            Err(Error::illegal_argument(format!("the id in [{field}] is not a string or a number")))
        }
    }
}

/// The value at a dotted path. It reads no further than that, and an id tends to come first.
pub fn find_member<'a>(object: &'a [u8], path: &str) -> serde_json::Result<Option<&'a RawValue>> {
    let mut found = None;
    let search = Search { path, found: &mut found };
    // Leaving members unread is an error to the parser, so what was found comes first.
    let read = serde_json::Deserializer::from_slice(object).deserialize_map(search);
    if found.is_some() { Ok(found) } else { read.map(|()| None) }
}

struct Search<'s, 'a> {
    path: &'s str,
    found: &'s mut Option<&'a RawValue>,
}

impl<'a> Visitor<'a> for Search<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<(), M::Error> {
        while self.found.is_none()
            && let Some((Text(key), value)) = map.next_entry::<Text, &RawValue>()?
        {
            *self.found = match self.path.strip_prefix(&*key) {
                Some("") => Some(value),
                Some(rest) if rest.starts_with('.') => {
                    find_member(value.get().as_bytes(), &rest[1..]).unwrap_or(None)
                }
                _ => None,
            };
        }
        Ok(())
    }
}

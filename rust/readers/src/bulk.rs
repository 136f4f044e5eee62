//! Cutting a file of bulk actions so that no action is parted from its document.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Deserialize;

use crate::Refused;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action<'a> {
    Index(#[serde(borrow)] Target<'a>),
    Create(Target<'a>),
    Update(Target<'a>),
    Delete(Target<'a>),
}

#[derive(Deserialize)]
struct Target<'a> {
    #[serde(borrow, rename = "_index")]
    index: Option<Cow<'a, str>>,
}

/// Finds where `data`, which is whole lines, can be cut. Returns the number of bytes that are whole
/// items, the indices that those name (`""` for none), and the line, counted from 1, that should
/// be an action and is not.
pub fn whole_items(data: &[u8]) -> (usize, BTreeSet<String>, Option<Refused>) {
    let (mut end, mut read, mut names) = (0, 0, BTreeSet::new());
    let mut lines = (1..).zip(data.split_inclusive(|&byte| byte == b'\n'));
    while let Some((number, line)) = lines.next() {
        read += line.len();
        if !line.trim_ascii().is_empty() {
            let target = match serde_json::from_slice(line) {
                Ok(Action::Delete(target)) => target,
                Ok(Action::Index(target) | Action::Create(target) | Action::Update(target)) => {
                    let Some((_, document)) = lines.next() else { break };
                    read += document.len();
                    target
                }
                Err(_) => {
                    let reason = "this should be a bulk action: index, create, update or delete";
                    return (end, names, Some(Refused::new(number, reason, line)));
                }
            };
            let name = target.index.unwrap_or_default();
            if !names.contains(&*name) {
                names.insert(name.into());
            }
        }
        end = read;
    }
    (end, names, None)
}

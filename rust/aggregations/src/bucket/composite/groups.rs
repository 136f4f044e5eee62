//! A page's buckets by column, for an answer that is a table.

use std::sync::Arc;

use shoal_base::Texts;
use shoal_search::columnar::Strings;
use shoal_search::table::{Direction, SortKey, ranks, sorted_rows};

use crate::Result;
use crate::block::Ordinal;
use crate::bucket::keyed::Keyed;
use crate::key::Kind;
use crate::part::{Groups, KeyColumn};

pub(super) fn groups(keyed: &mut Keyed, buckets: &[Ordinal]) -> Result<Groups> {
    let keys = (0..keyed.readers.len()).map(|at| key_column(keyed, at, buckets)).collect();
    let counts = buckets.iter().map(|&bucket| keyed.count(bucket)).collect();
    let metrics = keyed.children.0.iter_mut().map(|child| child.parts(buckets));
    Ok(Groups { keys, counts, metrics: metrics.collect::<Result<_>>()? })
}

fn key_column(keyed: &Keyed, at: usize, buckets: &[Ordinal]) -> KeyColumn {
    let codes = buckets.iter().map(|&bucket| keyed.code(bucket, at));
    let (codes, nulls) = codes.map(|code| (code.unwrap_or(0), code.is_none())).unzip();
    let (mut key, keys) =
        (SortKey { codes, nulls, direction: Direction::default() }, &keyed.readers[at]);
    let kind = keys.plan.kind();
    let texts = if kind == Kind::Bytes {
        list_texts(&mut key, &keys.reader.strings)
    } else {
        Texts::default()
    };
    KeyColumn { kind, codes: key.codes, nulls: key.nulls, texts: Arc::new(texts) }
}

/// Lists in order the strings that `key` has the codes of, and gives it their places instead.
fn list_texts(key: &mut SortKey, strings: &Strings) -> Texts {
    let mut used: Vec<u64> = Vec::new();
    for row in sorted_rows(std::slice::from_ref(key), key.codes.len(), usize::MAX) {
        if !key.is_null(row) {
            let code = &mut key.codes[row as usize];
            used.extend((used.last() != Some(code)).then_some(*code));
            *code = used.len() as u64 - 1;
        }
    }
    let texts = used.iter().map(|&code| strings.get(code));
    if used.last().is_none_or(|&last| last < strings.sorted_count()) {
        return texts.collect();
    }
    let (texts, places) = ranks(texts.collect());
    key.codes.iter_mut().for_each(|code| *code = places[*code as usize]);
    texts.into_iter().collect()
}

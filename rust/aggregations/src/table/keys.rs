//! One source's keys on all shards, as codes that compare across them.

use std::sync::Arc;

use serde_json::Value;
use shoal_base::Texts;
use shoal_mapping::Encoding;
use shoal_search::table::{Cell, Cells, CellsBuilder, Direction, SortKey, ranks};

use crate::Result;
use crate::error::text_and_numbers;
use crate::format::Format;
use crate::key::{Key, Kind};
use crate::part::KeyColumn;
use crate::spec::Member;

pub(super) struct MergedKeys<'a> {
    member: &'a Member,
    meaning: Meaning,
    /// The code of each merged group, unless its key is null.
    codes: Vec<Option<u64>>,
}

/// What a code stands for.
enum Meaning {
    Number(Encoding),
    /// A place in a sorted list.
    Text(Arc<Texts>),
    /// Likewise, for numbers that the shards have in different encodings.
    Listed(Vec<Key>),
}

impl<'a> MergedKeys<'a> {
    /// Also gives the order of the shards' groups, which are numbered one shard after another.
    pub fn new(member: &'a Member, shards: &[&KeyColumn]) -> Result<(Self, SortKey)> {
        let with_keys = shards.iter().filter(|column| column.nulls.contains(&false));
        let mut kinds: Vec<Kind> = with_keys.map(|column| column.kind).collect();
        kinds.dedup();
        let stored = || shards.iter().flat_map(|column| column.codes.iter().copied()).collect();
        let (meaning, codes) = match (&kinds[..], shards) {
            ([Kind::Bytes], [only]) => (Meaning::Text(only.texts.clone()), stored()),
            ([Kind::Bytes], _) => merge_texts(shards),
            ([], _) => (Meaning::Listed(Vec::new()), stored()),
            ([kind], _) => (Meaning::Number(kind.encoding()), stored()),
            _ if kinds.contains(&Kind::Bytes) => return Err(text_and_numbers()),
            _ => merge_numbers(shards, kinds.contains(&Kind::Double)),
        };
        let nulls = shards.iter().flat_map(|column| column.nulls.iter().copied()).collect();
        let direction = Direction { descending: member.descending, nulls_last: member.null_last };
        Ok((Self { member, meaning, codes: Vec::new() }, SortKey { codes, nulls, direction }))
    }

    /// Takes the key of each merged group from one of the shards' groups.
    pub fn choose(&mut self, all: &SortKey, groups: &[u32]) {
        let code = |&group: &u32| (!all.is_null(group)).then(|| all.codes[group as usize]);
        self.codes = groups.iter().map(code).collect();
    }

    fn shown(&self, code: Option<u64>) -> Value {
        self.member.format.formatted(&match (code, &self.meaning) {
            (None, _) => Key::Null,
            (Some(code), Meaning::Number(encoding)) => Key::of_code(*encoding, code),
            (Some(code), Meaning::Text(texts)) => Key::Bytes(texts.get(code as usize).into()),
            (Some(code), Meaning::Listed(keys)) => keys[code as usize].clone(),
        })
    }

    /// The source's name and one group's key, as in an `after`.
    pub fn entry(&self, group: usize) -> (String, Value) {
        (self.member.name.clone(), self.shown(self.codes[group]))
    }

    pub fn cells(&self) -> Cells {
        let codes = self.codes.iter().copied();
        match (&self.member.format, &self.meaning) {
            (Format::Raw, Meaning::Text(texts)) => Cells::of_texts(texts.clone(), codes),
            (Format::Raw, &Meaning::Number(encoding)) => codes
                .map(|code| code.map_or(Cell::Null, |code| Cell::of_code(encoding, code)))
                .collect(),
            _ => {
                let mut cells = CellsBuilder::default();
                codes.for_each(|code| cells.push(Cell::of(&self.shown(code))));
                cells.finish()
            }
        }
    }
}

fn merge_texts(shards: &[&KeyColumn]) -> (Meaning, Vec<u64>) {
    let (texts, ranks) = ranks(shards.iter().flat_map(|column| column.texts.iter()).collect());
    let (mut codes, mut rest) = (Vec::new(), &ranks[..]);
    for column in shards {
        let own;
        (own, rest) = rest.split_at(column.texts.len());
        codes.extend(column.codes.iter().map(|&place| own.get(place as usize).unwrap_or(&0)));
    }
    (Meaning::Text(Arc::new(texts.into_iter().collect())), codes)
}

/// Beside fractions, a whole number that no double holds stays as it is.
fn merge_numbers(shards: &[&KeyColumn], has_fractions: bool) -> (Meaning, Vec<u64>) {
    let keys = shards.iter().flat_map(|column| {
        column.codes.iter().map(|&code| Key::of_code(column.kind.encoding(), code))
    });
    let unified =
        |key: Key| key.code(Encoding::Float).filter(|_| has_fractions).map_or(key, Key::Double);
    let (keys, codes) = ranks(keys.map(unified).collect());
    (Meaning::Listed(keys), codes)
}

//! `cardinality` with `exact`: each shard lists its values in order, and the lists are merged.

use std::sync::Arc;

use shoal_base::cancel;
use shoal_index::SegmentReader;
use shoal_search::columnar::double_code;
use xxhash_rust::xxh3::xxh3_64;

use super::code_set::CodeSet;
use crate::Result;
use crate::block::{Block, Ordinal, for_each_run, grow};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard, Target};
use crate::key::Kind;
use crate::part::{DistinctValues, Part};
use crate::source::{Reader, Source};

pub(super) struct DistinctCountPlan(pub Source);

impl Plan for DistinctCountPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let reader = Reader::new(&self.0, shard)?;
        Ok(Box::new(DistinctCountCollector { reader, shard, owners: Vec::new(), sets: Vec::new() }))
    }

    /// Merging the lists of values would cost more than collecting them.
    fn can_slice(&self, _node: &Node, _target: &Target) -> bool {
        false
    }
}

struct DistinctCountCollector<'a> {
    reader: Reader<'a>,
    shard: Shard<'a>,
    owners: Vec<Ordinal>,
    sets: Vec<CodeSet>,
}

impl DistinctCountCollector<'_> {
    fn list(&self, set: &CodeSet) -> DistinctValues {
        let strings = &self.reader.strings;
        cancel::check_room(set.len() * size_of::<(u64, u64)>());
        let mut codes = set.to_vec();
        if self.reader.kind() != Kind::Bytes {
            codes.sort_unstable();
            return DistinctValues::Numbers(self.reader.kind().encoding(), codes);
        }
        let size = codes.iter().map(|&code| strings.get(code).len()).sum();
        cancel::check_room(size);
        let mut hashed: Vec<_> =
            codes.into_iter().map(|code| (xxh3_64(strings.get(code)), code)).collect();
        hashed.sort_unstable_by_key(|(hash, _)| *hash);
        for equal in hashed.chunk_by_mut(|a, b| a.0 == b.0).filter(|equal| equal.len() > 1) {
            equal.sort_unstable_by_key(|(_, code)| strings.get(*code));
        }
        let (mut bytes, mut lengths) = (Vec::with_capacity(size), Vec::with_capacity(hashed.len()));
        for text in hashed.into_iter().map(|(_, code)| strings.get(code)) {
            bytes.extend_from_slice(text);
            lengths.push(text.len() as u32);
        }
        DistinctValues::Strings(bytes, lengths)
    }
}

impl<'a> Collector<'a> for DistinctCountCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        let Self { reader, owners, sets, .. } = self;
        reader.read(block)?;
        grow(sets, block.owner_count, &CodeSet::default());
        if reader.kind() == Kind::Double {
            let codes = reader.values.codes.iter_mut();
            codes.for_each(|code| *code = double_code(Kind::Double.number(*code)));
        }
        let owners = reader.values.per_code(block.owners, owners);
        for_each_run(owners, |range, equal| {
            let (owners, codes) = (&owners[range.clone()], &reader.values.codes[range]);
            if equal {
                let set = &mut sets[owners[0] as usize];
                codes.iter().for_each(|&code| set.insert(code));
            } else {
                let rows = owners.iter().zip(codes);
                rows.for_each(|(&owner, &code)| sets[owner as usize].insert(code));
            }
        });
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        let values = match self.sets.get(owner as usize) {
            Some(set) if !self.shard.target.is_only_shard => self.list(set),
            set => DistinctValues::Count(set.map_or(0, CodeSet::len) as u64),
        };
        Ok(Part::DistinctValues(Arc::new(values)))
    }
}

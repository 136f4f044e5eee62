//! The distinct terms of one field in several segments, in order and in memory.
//!
//! A term's place in that list is its global ordinal. Aggregations count by it without reading a
//! term, and a pattern is matched once for all the segments.
//!
//! The list is a [`Memo`](shoal_base::Memo) of the shard's first segment with the field. A
//! refresh does not outdate it: newer segments are read without it, until that has cost as much as
//! a new list does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use shoal_base::{Signature, Texts, cancel};

use super::TermDictionary;
use crate::{FieldKind, Result, Segment, SegmentReader};

/// It leaves out the digests of long values.
pub struct GlobalOrdinals {
    pub(super) terms: Arc<Texts>,
    pub(super) signatures: Vec<Signature>,
    /// By segment id, the global ordinal of each of the segment's own.
    maps: Vec<(u128, Arc<[u32]>)>,
}

impl GlobalOrdinals {
    pub fn terms(&self) -> &Arc<Texts> {
        &self.terms
    }

    /// The global ordinal of each of a segment's own, if the list covers that segment.
    pub fn map(&self, segment: &Segment) -> Option<&Arc<[u32]>> {
        self.maps.iter().find(|(id, _)| *id == segment.id()).map(|(_, map)| map)
    }

    /// Merges the dictionaries, and gives the result with its size in bytes.
    fn build(dictionaries: &[(u128, TermDictionary)]) -> Result<(Self, usize)> {
        let all_terms: u64 = dictionaries.iter().map(|(_, terms)| terms.len()).sum();
        cancel::check_room(all_terms as usize * size_of::<u32>());
        let (mut cursors, mut maps, mut heads) = (Vec::new(), Vec::new(), BinaryHeap::new());
        for (at, (_, terms)) in dictionaries.iter().enumerate() {
            let mut cursor = terms.cursor();
            if cursor.advance()? {
                heads.push(Reverse((cursor.term().to_vec(), at)));
            }
            cursors.push(cursor);
            maps.push(Vec::with_capacity(terms.len() as usize));
        }
        let (mut terms, mut signatures) = (Texts::default(), Vec::new());
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((term, at)) = &mut *head;
            if terms.is_empty() || terms.get(terms.len() - 1) != term.as_slice() {
                terms.push(term);
                signatures.push(Signature::of(&String::from_utf8_lossy(term)));
            }
            maps[*at].push(terms.len() as u32 - 1);
            match cursors[*at].advance()? {
                true => cursors[*at].term().clone_into(term),
                false => _ = PeekMut::pop(head),
            }
        }
        terms.shrink_to_fit();
        signatures.shrink_to_fit();
        let size = terms.size() + size_of_val(&*signatures) + all_terms as usize * size_of::<u32>();
        let maps = dictionaries.iter().zip(maps).map(|((id, _), map)| (*id, map.into()));
        Ok((Self { terms: terms.into(), signatures, maps: maps.collect() }, size))
    }
}

/// One request's view of the terms of a field in a shard.
#[derive(Clone, Default)]
pub struct ShardTerms {
    /// The segment that keeps the global ordinals, and the field's name.
    keeper: Option<(Arc<Segment>, Arc<str>)>,
    pub global: Option<Arc<GlobalOrdinals>>,
}

impl ShardTerms {
    /// Builds the global ordinals first, if earlier requests have paid for them.
    pub fn open(segments: &[Arc<SegmentReader>], name: &str) -> Result<Self> {
        let fields = segments.iter().filter_map(|reader| reader.segment().field(name));
        let mut fields = fields.filter(|field| matches!(field.kind(), FieldKind::Terms { .. }));
        let price = fields.clone().filter_map(|field| Some(field.terms()?.len())).sum();
        let Some((first, terms)) = fields.clone().find_map(|field| Some((field, field.terms()?)))
        else {
            return Ok(Self::default());
        };
        let memo = &terms.layout.global_ordinals;
        let build = || {
            let mut dictionaries = Vec::new();
            for field in &mut fields {
                dictionaries.extend(field.plain_terms()?.map(|terms| (field.segment.id(), terms)));
            }
            GlobalOrdinals::build(&dictionaries)
        };
        let is_numbered = price <= u64::from(u32::MAX);
        let built = if is_numbered { memo.build_if_due(price, build)? } else { None };
        let keeper = segments.iter().find(|reader| reader.segment().id() == first.segment.id());
        Ok(Self {
            keeper: keeper.map(|reader| (reader.segment().clone(), name.into())),
            global: built.or_else(|| memo.get()),
        })
    }

    /// The global ordinal of each of a segment's own, if they are known.
    pub fn map(&self, segment: &Segment) -> Option<&Arc<[u32]>> {
        self.global.as_ref()?.map(segment)
    }

    /// Reports that this many terms were read from segments that have no map.
    pub fn spend(&self, terms: u64) {
        let keeper = self.keeper.as_ref().and_then(|(segment, name)| segment.field(name)?.terms());
        keeper.into_iter().for_each(|keeper| keeper.layout.global_ordinals.spend(terms));
    }
}

//! Collecting a page.
//!
//! A shard drops the tuples up to `after`, and those past the last of the best page so far. So it
//! keeps little more than a page of buckets, however many there are in all.

use std::cmp::Ordering;

use shoal_base::cancel;
use shoal_index::SegmentReader;

use super::Page;
use super::groups::groups;
use crate::Result;
use crate::block::{Block, Ordinal};
use crate::bucket::keyed::Keyed;
use crate::collector::{Collector, Collectors, Node, Shard};
use crate::key::{Key, Kind};
use crate::part::Part;
use crate::spec::Composite;

/// The codes of a tuple's keys.
type Codes = Vec<Option<u64>>;

/// Only aggregations with one bucket may be around a composite, so there is only one owner.
pub(super) struct PageCollector<'a> {
    spec: &'a Composite,
    size: usize,
    keyed: Keyed<'a>,
    after: Option<Codes>,
    /// The last tuple of `best`, once that is a whole page.
    last: Option<Codes>,
    /// The first page of the first `ranked` buckets, in order.
    best: Vec<Ordinal>,
    ranked: usize,
    as_table: bool,
}

impl Composite {
    #[inline]
    fn compare(
        &self,
        keyed: &Keyed,
        a: impl Fn(usize) -> Option<u64>,
        b: impl Fn(usize) -> Option<u64>,
    ) -> Ordering {
        let mut orders = self.members.iter().enumerate().map(|(at, member)| {
            let (a, b) = (a(at), b(at));
            member.apply_direction(keyed.readers[at].compare(a, b), a.is_none() != b.is_none())
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl<'a> PageCollector<'a> {
    pub fn new(page: &'a Page, node: &'a Node, shard: Shard<'a>) -> Result<Self> {
        let mut keyed = Keyed::new(&page.sources, node, shard)?;
        let after = page.after.as_ref().map(|keys| {
            let codes = keys.iter().zip(&mut keyed.readers).map(|(key, keys)| match key {
                Key::Bytes(text) => keys.reader.strings.intern(text).map(Some),
                key => Ok(key.code(keys.plan.kind().encoding())),
            });
            codes.collect::<Result<Codes, _>>()
        });
        let (spec, size, after) = (&page.spec, page.size(shard.target), after.transpose()?);
        let as_table = shard.target.as_table;
        Ok(Self { spec, size, keyed, after, last: None, best: Vec::new(), ranked: 0, as_table })
    }

    fn rank(&mut self) {
        let Self { spec, keyed, best, .. } = self;
        best.extend(self.ranked as Ordinal..keyed.len() as Ordinal);
        best.sort_by(|&a, &b| {
            cancel::check();
            spec.compare(keyed, |at| keyed.code(a, at), |at| keyed.code(b, at))
        });
        best.truncate(self.size);
        self.ranked = keyed.len();
        let last = best.get(self.size - 1);
        self.last =
            last.map(|&last| (0..spec.members.len()).map(|at| keyed.code(last, at)).collect());
    }
}

impl<'a> Collector<'a> for PageCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.keyed.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.keyed.read(block)?;
        let Self { spec, keyed, after, last, .. } = self;
        if after.is_some() || last.is_some() {
            // The codes of numbers are in the order of their values.
            let [from, to] =
                [&*after, &*last].map(|bound| bound.as_ref().and_then(|codes| codes[0]));
            let (least, greatest) =
                if spec.members[0].descending { (to, from) } else { (from, to) };
            let within = (least.unwrap_or(0), greatest.unwrap_or(u64::MAX));
            let ordered = keyed.readers[0].plan.kind() != Kind::Bytes;
            keyed.retain(ordered.then_some(within), |keyed, tuple| {
                let against = |bound: &Codes| {
                    spec.compare(keyed, |at| keyed.member(tuple, at), |at| bound[at])
                };
                last.as_ref().is_none_or(|last| against(last).is_le())
                    && after.as_ref().is_none_or(|after| against(after).is_gt())
            });
        }
        keyed.assign(block)?;
        if self.keyed.len() > self.ranked + self.size {
            self.rank();
        }
        Ok(())
    }

    fn part(&mut self, _owner: Ordinal) -> Result<Part> {
        // A table's reduction sorts the groups itself, and much more quickly.
        if self.as_table && self.keyed.len() <= self.size {
            self.best = (0..self.keyed.len() as Ordinal).collect();
        } else {
            self.rank();
        }
        match self.as_table {
            true => Ok(Part::Groups(groups(&mut self.keyed, &self.best)?.into())),
            false => self.keyed.list(&self.best).map(Part::Buckets),
        }
    }

    fn below(&mut self, owner: Ordinal, key: &Key) -> Result<(&mut Collectors<'a>, Ordinal)> {
        self.keyed.below(owner, key)
    }
}

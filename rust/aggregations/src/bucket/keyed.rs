//! Buckets that are found in the values: one for each key, or each tuple of keys.
//!
//! A tuple needs no table of its own. The first key's table numbers (owner, key), and that
//! number is the owner in the second key's table. The last table's ordinals are the buckets.

use std::cmp::Ordering;

use shoal_base::cancel;
use shoal_index::{DocId, SegmentReader, WINDOW};
use shoal_search::Mask;
use shoal_search::columnar::gather;

use super::keys::{KeyReader, KeySource};
use super::table::Table;
use super::tally::Tally;
use crate::Result;
use crate::block::{ABSENT, Block, Ordinal, ROOT, count_into, select};
use crate::collector::{Collectors, Node, Shard};
use crate::key::{Key, Kind};
use crate::part::{Bucket, Buckets};
use crate::source::Stored;
use crate::spec::Interval;

/// Marks the owner of a null key, as every code may be a value. A table keeps ordinals below.
const NULL: Ordinal = 1 << 31;

/// One key of each tuple in a block.
#[derive(Default)]
struct Member {
    codes: Vec<u64>,
    /// For each tuple, whether this key is null. The list is empty if no key is null.
    null: Vec<bool>,
}

pub(super) struct Keyed<'a> {
    pub readers: Vec<KeyReader<'a>>,
    tables: Vec<Table>,
    counts: Vec<u64>,
    pub children: Collectors<'a>,
    /// Whether other shards' buckets need the keys that a `terms` below has here without matches.
    with_absent: bool,
    /// The block's row of each tuple, unless `aligned`.
    rows: Vec<u32>,
    aligned: bool,
    members: Vec<Member>,
    owners: Vec<Ordinal>,
    ordinals: Vec<Ordinal>,
    docs: Vec<DocId>,
    /// The buckets by the parent's, once collecting is over.
    by_owner: Vec<(Ordinal, Ordinal)>,
}

impl<'a> Keyed<'a> {
    pub fn new(sources: &'a [KeySource], node: &'a Node, shard: Shard<'a>) -> Result<Self> {
        Ok(Self {
            readers: sources
                .iter()
                .map(|source| KeyReader::new(source, shard))
                .collect::<Result<_>>()?,
            tables: sources.iter().map(|_| Table::default()).collect(),
            counts: Vec::new(),
            children: Collectors::new(&node.children, shard)?,
            with_absent: !shard.target.is_only_shard && node.named.below.shows_unmatched(),
            rows: Vec::new(),
            aligned: true,
            members: sources.iter().map(|_| Member::default()).collect(),
            owners: Vec::new(),
            ordinals: Vec::new(),
            docs: Vec::new(),
            by_owner: Vec::new(),
        })
    }

    pub fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.readers.iter_mut().try_for_each(|keys| keys.reader.enter(segment))?;
        self.children.enter(segment)
    }

    pub fn collect(&mut self, block: &Block) -> Result<()> {
        self.read(block)?;
        self.assign(block)
    }

    /// The field of the only source, if the buckets need nothing but their counts.
    fn counted_field(&self) -> Option<Stored<'a>> {
        let ([keys], []) = (&self.readers[..], &self.children.0[..]) else { return None };
        // Two values of one row may give one key of a histogram.
        let gives_each_once =
            |stored: &Stored| keys.plan.interval.is_none() || stored.column.is_single_valued();
        keys.reader.stored().filter(gives_each_once)
    }

    /// As [`crate::collector::Collector::collect_segment`].
    pub fn collect_segment(&mut self, segment: &SegmentReader) -> Result<bool> {
        let Some(stored) = self.counted_field() else { return Ok(false) };
        let is_text = self.readers[0].reader.kind() == Kind::Bytes;
        self.add_tally(Tally::of_segment(&stored, is_text, segment)?)
    }

    /// As [`crate::collector::Collector::collect_window`].
    pub fn collect_window(&mut self, base: DocId, mask: &Mask) -> Result<bool> {
        let Some(numbers) = self.counted_field().and_then(|stored| stored.column.dense()) else {
            return Ok(false);
        };
        let (block, keys) = (numbers.block(base as usize / WINDOW), self.readers[0].plan);
        self.add_tally(match &keys.interval {
            Some(Interval::Dates(rounding)) if keys.source.kind == Kind::Long => {
                Tally::of_dates(block, mask, rounding)
            }
            _ => Tally::of_window(block, mask),
        })
    }

    /// Returns whether there was a tally.
    fn add_tally(&mut self, tally: Option<Tally>) -> Result<bool> {
        let (Some(tally), keys) = (tally, &mut self.readers[0]) else { return Ok(false) };
        for (codes, counts) in tally.codes.chunks(WINDOW).zip(tally.counts.chunks(WINDOW)) {
            keys.reader.read_codes(codes)?;
            keys.make_keys();
            let values = &keys.reader.values;
            let owners = (&ROOT[..values.codes.len()], 1);
            self.tables[0].assign(owners, (&values.codes, values.bounds), &mut self.ordinals)?;
            self.counts.resize(self.tables[0].len(), 0);
            for (at, &bucket) in self.ordinals.iter().enumerate() {
                self.counts[bucket as usize] += counts[values.row(at)];
            }
        }
        Ok(true)
    }

    /// Makes the block's tuples: for each row, every combination of its keys.
    pub fn read(&mut self, block: &Block) -> Result<()> {
        self.aligned = true;
        for at in 0..self.readers.len() {
            let reader = &mut self.readers[at];
            reader.read(block)?;
            let (values, member) = (&mut reader.reader.values, &mut self.members[at]);
            member.null.clear();
            if self.aligned && (values.aligned || (at == 0 && !reader.plan.keep_missing)) {
                std::mem::swap(&mut member.codes, &mut values.codes);
                std::mem::swap(&mut self.rows, &mut values.rows);
                self.aligned = values.aligned;
            } else {
                self.join(at, block.len());
            }
        }
        Ok(())
    }

    /// Extends each tuple so far with each key that its row has in source `at`.
    fn join(&mut self, at: usize, length: usize) {
        if self.aligned {
            self.rows.clear();
            self.rows.extend(0..length as u32);
        }
        let (values, keep_missing) =
            (&self.readers[at].reader.values, self.readers[at].plan.keep_missing);
        let (mut tuples, mut member) = (Vec::new(), Member::default());
        let (mut start, mut end, mut current) = (0, 0, None);
        for (tuple, &row) in self.rows.iter().enumerate() {
            if current.replace(row) != Some(row) {
                let first_from = |from: usize, row: u32| {
                    (from..values.codes.len())
                        .find(|&index| values.row(index) >= row as usize)
                        .unwrap_or(values.codes.len())
                };
                start = first_from(end, row);
                end = first_from(start, row + 1);
            }
            member.codes.extend_from_slice(&values.codes[start..end]);
            if keep_missing {
                member.codes.extend((start == end).then_some(0));
                member.null.resize(member.codes.len(), start == end);
            }
            tuples.resize(member.codes.len(), tuple as u32);
            if end - start > 1 {
                cancel::check();
            }
        }
        cancel::check_room(tuples.len() * 32 * self.members.len());
        self.pick(at, &tuples);
        self.members[at] = member;
    }

    /// Replaces the tuples, as far as their first `width` keys, with those at `tuples`.
    fn pick(&mut self, width: usize, tuples: &[u32]) {
        fn pick<T: Copy>(items: &mut Vec<T>, tuples: &[u32]) {
            *items = tuples.iter().map(|&at| items[at as usize]).collect();
        }
        for member in &mut self.members[..width] {
            pick(&mut member.codes, tuples);
            if !member.null.is_empty() {
                pick(&mut member.null, tuples);
            }
        }
        match std::mem::take(&mut self.aligned) {
            true => tuples.clone_into(&mut self.rows),
            false => pick(&mut self.rows, tuples),
        }
    }

    /// Key `at` of one of the tuples that were read.
    #[inline]
    pub fn member(&self, tuple: usize, at: usize) -> Option<u64> {
        let member = &self.members[at];
        (member.null.get(tuple) != Some(&true)).then(|| member.codes[tuple])
    }

    /// Keeps the tuples that `keep` accepts, whose first codes may be known to be `within` a range.
    pub fn retain(&mut self, within: Option<(u64, u64)>, keep: impl Fn(&Self, usize) -> bool) {
        let (first, mut kept) = (&self.members[0], Vec::new());
        let (least, greatest) = within.filter(|_| first.null.is_empty()).unwrap_or((0, u64::MAX));
        select(first.codes.len(), &mut kept, |at| {
            (least <= first.codes[at]) & (first.codes[at] <= greatest)
        });
        kept.retain(|&tuple| keep(self, tuple as usize));
        if kept.len() < first.codes.len() {
            self.pick(self.members.len(), &kept);
        }
    }

    /// Finds the bucket of each tuple that was read, and leaves it in `ordinals`.
    pub fn find_buckets(&mut self, block: &Block) -> Result<()> {
        let mut owner_count = block.owner_count;
        for (at, (table, member)) in self.tables.iter_mut().zip(&self.members).enumerate() {
            let mut bounds = self.readers[at].reader.values.bounds;
            let as_given = at == 0 && self.aligned && member.null.is_empty();
            match (at, self.aligned) {
                _ if as_given => {}
                (0, true) => block.owners.clone_into(&mut self.owners),
                (0, false) => gather(block.owners, &self.rows, &mut self.owners),
                _ => std::mem::swap(&mut self.owners, &mut self.ordinals),
            }
            for (owner, _) in self.owners.iter_mut().zip(&member.null).filter(|entry| *entry.1) {
                (*owner, bounds) = (*owner | NULL, None);
            }
            table.assign(
                (if as_given { block.owners } else { &self.owners }, owner_count),
                (&member.codes, bounds),
                &mut self.ordinals,
            )?;
            owner_count = table.len();
        }
        self.counts.resize(owner_count, 0);
        Ok(())
    }

    /// Puts the tuples that were read into buckets, and passes them on.
    pub fn assign(&mut self, block: &Block) -> Result<()> {
        self.find_buckets(block)?;
        count_into(&mut self.counts, &self.ordinals);
        if self.children.0.is_empty() {
            return Ok(());
        }
        if !self.aligned {
            gather(block.docs, &self.rows, &mut self.docs);
        }
        let docs = if self.aligned { block.docs } else { &self.docs };
        block
            .derive(docs, &self.ordinals, self.counts.len())
            .try_for_each(|rows| self.children.collect(&rows))
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    #[inline]
    pub fn count(&self, bucket: Ordinal) -> u64 {
        self.counts[bucket as usize]
    }

    /// The owner and the code that a bucket has in table `at`.
    #[inline]
    fn pair(&self, bucket: Ordinal, at: usize) -> (Ordinal, Option<u64>) {
        let later = self.tables[at + 1..].iter().rev();
        let (owner, code) =
            self.tables[at].pair(later.fold(bucket, |outer, table| table.pair(outer).0 & !NULL));
        (owner & !NULL, (owner & NULL == 0).then_some(code))
    }

    /// Key `at` of a bucket.
    #[inline]
    pub fn code(&self, bucket: Ordinal, at: usize) -> Option<u64> {
        self.pair(bucket, at).1
    }

    /// Compares two buckets' keys, one member after another.
    pub fn compare(&self, a: Ordinal, b: Ordinal) -> Ordering {
        cancel::check();
        let members = self.readers.iter().enumerate();
        let mut orders = members.map(|(at, keys)| keys.compare(self.code(a, at), self.code(b, at)));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    pub fn owned_by(&mut self, owner: Ordinal) -> Vec<Ordinal> {
        if self.by_owner.len() != self.len() {
            self.by_owner =
                (0..self.len() as Ordinal).map(|bucket| (self.pair(bucket, 0).0, bucket)).collect();
            self.by_owner.sort_unstable();
        }
        let from = &self.by_owner[self.by_owner.partition_point(|entry| entry.0 < owner)..];
        from.iter().take_while(|entry| entry.0 == owner).map(|entry| entry.1).collect()
    }

    /// Whether `owner` has a bucket with the key of `other`, in which nothing is null.
    pub fn has_key(&self, owner: Ordinal, other: Ordinal) -> bool {
        let mut tables = self.tables.iter().enumerate();
        tables
            .try_fold(owner, |owner, (at, table)| table.find(owner, self.code(other, at)?))
            .is_some()
    }

    /// The bucket of a key, which may be another index's.
    pub fn find(&mut self, mut owner: Ordinal, key: &Key) -> Result<Option<Ordinal>> {
        for ((member, keys), table) in key.members().iter().zip(&mut self.readers).zip(&self.tables)
        {
            let found = match member {
                Key::Null => table.find(owner | NULL, 0),
                Key::Bytes(text) => table.find(owner, keys.reader.strings.intern(text)?),
                number => number
                    .code(keys.plan.kind().encoding())
                    .and_then(|code| table.find(owner, code)),
            };
            let Some(found) = found else { return Ok(None) };
            owner = found;
        }
        Ok(Some(owner))
    }

    /// As [`crate::collector::Collector::below`].
    pub fn below(&mut self, owner: Ordinal, key: &Key) -> Result<(&mut Collectors<'a>, Ordinal)> {
        let bucket = self.find(owner, key)?.unwrap_or(ABSENT);
        Ok((&mut self.children, bucket))
    }

    pub fn key(&self, bucket: Ordinal) -> Key {
        let mut keys =
            self.readers.iter().enumerate().map(|(at, keys)| keys.key(self.code(bucket, at)));
        if keys.len() == 1 { keys.next().unwrap_or(Key::Null) } else { Key::Tuple(keys.collect()) }
    }

    /// The given buckets as a complete list, from which nothing was left out.
    pub fn list(&mut self, buckets: &[Ordinal]) -> Result<Buckets> {
        let list = buckets.iter().map(|&bucket| self.bucket(bucket)).collect::<Result<_>>()?;
        let absent = self.with_absent.then(|| self.children.parts(ABSENT)).transpose()?;
        Ok(Buckets { list, cutoff: Some(0), absent, ..Buckets::default() })
    }

    pub fn bucket(&mut self, bucket: Ordinal) -> Result<Bucket> {
        let key = self.key(bucket);
        Ok(Bucket { key, count: self.count(bucket), parts: self.children.parts(bucket)? })
    }
}

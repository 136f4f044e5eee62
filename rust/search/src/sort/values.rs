//! One key of one segment's rows, as integers that are smaller for a better hit.
//!
//! A term's integer comes from its ordinal, spaced out so that terms which the segment lacks, such
//! as those of `missing` and `search_after`, have a place in between.

use std::borrow::Cow;
use std::cmp::Ordering;

use shoal_base::cancel;
use shoal_index::{
    BitSet, Column, Digests, DocId, SegmentReader, TermDictionary, ValueOrder, WINDOW,
};
use shoal_mapping::{
    Encoding, FieldType, GeoPoint, decode_f64, decode_i64, encode_f64, encode_i64,
};
use shoal_query::geo::{arc_distance, plane_distance};

use super::computed::Computed;
use super::{Key, Kind, Missing, Mode, SortValue, Source};
use crate::columnar::CompetitiveRows;
use crate::queries::nested::children;
use crate::{Result, Weight, matching_docs};

const SPACING: u64 = 4;

pub(super) struct Values<'a> {
    pub key: &'a Key,
    reader: &'a SegmentReader,
    column: Option<Column<'a>>,
    /// The column's encoding and the key's, if they differ.
    conversion: Option<(Encoding, Encoding)>,
    /// Whether a row's key is the least or the greatest of its own values, in the column's order.
    direct: bool,
    terms: Terms<'a>,
    /// The offset that `_doc` or `_shard_doc` adds to a row's number.
    first_place: u64,
    /// The rows that pass the filter of each nested level.
    nested: Vec<BitSet>,
    computed: Computed,
    missing_term: Option<Vec<u8>>,
    missing: u64,
}

enum Terms<'a> {
    Dictionary(TermDictionary<'a>),
    /// A dictionary with digests, in which the rank of a value takes the place of its ordinal.
    Ranked(Digests<'a>, &'a ValueOrder),
    /// Terms that are held in memory, sorted and distinct.
    Listed(Vec<Cow<'a, str>>),
}

impl<'a> Values<'a> {
    /// `filters` are the weights of the key's own, and `base` counts the rows before the segment in
    /// shard number `shard` of the search. An expression is evaluated for the `candidates` alone.
    pub fn new(
        key: &'a Key,
        filters: &[Box<dyn Weight>],
        reader: &'a SegmentReader,
        (shard, base): (u32, u64),
        candidates: &[DocId],
    ) -> Result<Self> {
        let segment = reader.segment();
        let field = match &key.source {
            Source::Column { field, .. } | Source::Distance { field, .. } => segment.field(field),
            _ => None,
        };
        let mut computed = Computed::default();
        let terms = match (&key.source, field.and_then(|field| field.terms())) {
            (Source::Expression(formula), _) => {
                let terms;
                (computed, terms) = formula.evaluate(key.kind, filters, reader, candidates)?;
                Terms::Listed(terms.into_iter().map(Cow::from).collect())
            }
            (Source::Index(name), _) => Terms::Listed(vec![Cow::from(&**name)]),
            (Source::Id, _) => {
                let docs = (0..reader.max_doc()).inspect(|&doc| cancel::check_at(doc as usize));
                let ids = docs.map(|doc| segment.doc_id(doc).map(Cow::from));
                let mut ids = ids.collect::<shoal_index::Result<Vec<_>>>()?;
                ids.sort_unstable_by(|a, b| {
                    cancel::check();
                    a.cmp(b)
                });
                ids.dedup();
                Terms::Listed(ids)
            }
            (_, Some(dictionary)) => {
                match field.map(|field| field.digests()).transpose()?.flatten() {
                    Some(digests) => Terms::Ranked(digests, digests.order()?),
                    None => Terms::Dictionary(dictionary),
                }
            }
            (_, None) => Terms::Listed(Vec::new()),
        };
        let column = field.map(|field| field.column()).transpose()?.flatten();
        let mapped = key.mapped().and_then(FieldType::encoding);
        let stored = field.zip(mapped).map(|(field, mapped)| field.encoding(mapped));
        let conversion = stored.zip(key.kind.encoding()).filter(|(stored, own)| stored != own);
        if let Some(conversion) = conversion
            && let Some((least, _)) = column.and_then(|column| column.bounds())
        {
            check_sign(&key.name, conversion, least)?;
        }
        let shard = if matches!(key.source, Source::ShardDoc) { u64::from(shard) } else { 0 };
        let mut values = Self {
            key,
            reader,
            column,
            conversion,
            direct: key.is_own_extreme() && !matches!(terms, Terms::Ranked(..)),
            terms,
            first_place: (shard << 32) + base,
            nested: filters[..key.nested.len()]
                .iter()
                .map(|filter| matching_docs(&**filter, reader))
                .collect::<Result<_>>()?,
            computed,
            missing_term: None,
            missing: 0,
        };
        let missing = key.missing_value()?;
        values.missing = values.localise(&missing)?;
        if let SortValue::Term(term) = missing {
            values.missing_term = term;
        }
        Ok(values)
    }

    #[inline]
    pub fn get(&self, doc: DocId, score: f32) -> Result<u64> {
        let value = match (&self.key.source, &self.column) {
            (_, Some(column)) if self.direct => {
                let mut values = column.values(doc);
                let value =
                    if self.key.mode == Mode::Min { values.next() } else { values.next_back() };
                value.map(|value| self.converted(value))
            }
            (_, Some(column)) if self.key.is_own_extreme() => {
                let values = column.values(doc).map(|value| self.converted(value));
                cancel::check_for(values.len());
                if self.key.mode == Mode::Min { values.min() } else { values.max() }
            }
            (_, Some(column)) => self.computed(column, doc)?,
            // Adding zero turns -0 into 0.
            (Source::Score, _) => Some(encode_f64((score + 0.0).into())),
            (Source::Doc | Source::ShardDoc, _) => Some(self.place(doc)),
            (Source::Expression(_), _) => self.computed.get(doc).map(|value| self.spaced(value)),
            (Source::Index(_), _) => Some(self.spaced(0)),
            (Source::Id, _) => {
                Some(self.term_place(self.reader.segment().doc_id(doc)?.as_bytes())?)
            }
            _ => None,
        };
        Ok(value.map_or(self.missing, |value| self.key.directed(value)))
    }

    /// The least and the greatest that `get` can give in the window at `base`.
    pub fn bounds(&self, base: DocId) -> (u64, u64) {
        let (low, high) = match (&self.key.source, self.column.and_then(|column| column.dense())) {
            (Source::Doc | Source::ShardDoc, _) => {
                (self.place(base), self.place(base + WINDOW as DocId))
            }
            (_, Some(numbers)) if self.direct => {
                let block = numbers.block(base as usize / WINDOW);
                (self.converted(block.min), self.converted(block.max))
            }
            _ => return (0, u64::MAX),
        };
        if self.key.descending { (!high, !low) } else { (low, high) }
    }

    /// All rows of the segment, to be narrowed by [`Self::restrict`].
    pub fn all_rows(&self) -> Result<CompetitiveRows<'a>> {
        let field = match &self.key.source {
            Source::Column { field, .. } if self.direct => self.reader.segment().field(field),
            _ => None,
        };
        CompetitiveRows::new(self.reader, field, self.key.descending)
    }

    /// Leaves `rows` with at least those for which `get` gives from `least` to `greatest`.
    pub fn restrict(&self, rows: &mut CompetitiveRows, (least, greatest): (u64, u64)) {
        let place = |local: u64| match local {
            _ if local < least => Ordering::Less,
            _ if local > greatest => Ordering::Greater,
            _ => Ordering::Equal,
        };
        let missing = !self.direct || place(self.missing).is_eq();
        rows.restrict(|code| place(self.key.directed(self.converted(code))), 0, missing);
    }

    /// The key of the one value of `doc`, if it has any. Several values are an error.
    pub fn only(&self, doc: DocId) -> Result<Option<u64>> {
        let Some(mut values) = self.column.map(|column| column.values(doc)) else {
            return Ok(None);
        };
        if values.len() > 1 {
            return Err(crate::Error::illegal_argument(format!(
                "cannot collapse on [{}]: the document [{}] has several values in it",
                self.key.name,
                self.reader.segment().doc_id(doc)?
            )));
        }
        Ok(values.next().map(|value| self.converted(value)))
    }

    /// An integer that compares with those of the rows as `value` does with their values.
    pub fn localise(&self, value: &SortValue) -> Result<u64> {
        Ok(match value {
            SortValue::Number(number) => self.key.directed(*number),
            SortValue::Term(Some(term)) => self.key.directed(self.term_place(term)?),
            SortValue::Term(None) if matches!(self.key.missing, Missing::First) => 0,
            SortValue::Term(None) => u64::MAX,
        })
    }

    /// The value behind an integer that `get` gave.
    pub fn resolve(&self, local: u64) -> Result<SortValue> {
        let value = self.key.directed(local);
        Ok(match &self.terms {
            _ if self.key.kind != Kind::Term => SortValue::Number(value),
            _ if local == self.missing => SortValue::Term(self.missing_term.clone()),
            Terms::Dictionary(terms) => SortValue::Term(Some(terms.term(value / SPACING - 1)?)),
            Terms::Ranked(digests, order) => {
                let ordinal = order.ordinals[(value / SPACING - 1) as usize];
                SortValue::Term(Some(digests.value(ordinal.into())?))
            }
            Terms::Listed(terms) => {
                SortValue::Term(Some(terms[(value / SPACING - 1) as usize].as_bytes().into()))
            }
        })
    }

    #[inline]
    fn spaced(&self, value: u64) -> u64 {
        if self.key.kind == Kind::Term { (value + 1) * SPACING } else { value }
    }

    fn place(&self, doc: DocId) -> u64 {
        encode_i64((self.first_place + u64::from(doc)) as i64)
    }

    fn term_place(&self, term: &[u8]) -> Result<u64> {
        let (ordinal, found) = match &self.terms {
            Terms::Listed(terms) => {
                match terms.binary_search_by(|listed| listed.as_bytes().cmp(term)) {
                    Ok(at) => (at as u64, true),
                    Err(at) => (at as u64, false),
                }
            }
            Terms::Ranked(digests, order) => rank_of(digests, order, term)?,
            Terms::Dictionary(terms) => {
                let mut cursor = terms.cursor();
                if cursor.seek(term)? {
                    (cursor.ordinal(), cursor.term() == term)
                } else {
                    (terms.len(), false)
                }
            }
        };
        // The term that stands for missing values may lie in the same gap.
        let side = self.missing_term.as_deref().map_or(0, |missing| term.cmp(missing) as i64);
        let gap = if found { 0 } else { (SPACING / 2).wrapping_add_signed(-side) };
        Ok(self.spaced(ordinal) - gap)
    }

    fn computed(&self, column: &Column, doc: DocId) -> Result<Option<u64>> {
        let mut rows = vec![doc];
        for (level, passing) in self.key.nested.iter().zip(&self.nested) {
            for parent in std::mem::take(&mut rows) {
                let all = children(self.reader, &level.path, level.parent_path.as_deref(), parent)?;
                rows.extend(
                    all.into_iter().filter(|&row| passing.contains(row)).take(level.max_children),
                );
            }
        }
        let count: usize = rows.iter().map(|&row| column.range(row).len()).sum();
        let stored = rows.into_iter().flat_map(|row| column.values(row));
        let Source::Distance { origins, metres_per_unit, plane, .. } = &self.key.source else {
            cancel::check_for(count);
            return Ok(self.combined(stored.map(|value| self.converted(value)), count));
        };
        let measure = if *plane { plane_distance } else { arc_distance };
        let distances = stored.map(GeoPoint::decode).flat_map(|point| {
            cancel::check();
            cancel::check_for(origins.len());
            origins.iter().map(move |from| measure(from.lat, from.lon, point.lat, point.lon))
        });
        let distances = distances.map(|metres| encode_f64(metres / metres_per_unit));
        Ok(self.combined(distances, count.saturating_mul(origins.len())))
    }

    /// The one number that stands for `count` values under the key's mode.
    fn combined(&self, values: impl Iterator<Item = u64>, count: usize) -> Option<u64> {
        /// Up to this many values take under a millisecond to sort.
        const QUICK_SORT: usize = 1 << 14;
        match self.key.mode {
            Mode::Min => return values.min(),
            Mode::Max => return values.max(),
            Mode::Median | Mode::Sum | Mode::Avg => {}
        }
        if count > QUICK_SORT {
            cancel::check_room(count.saturating_mul(size_of::<u64>()));
        }
        let mut all = Vec::with_capacity(count);
        all.extend(values);
        if count > QUICK_SORT {
            all.sort_unstable_by(|a, b| {
                cancel::check();
                a.cmp(b)
            });
        } else {
            all.sort_unstable();
        }
        (!all.is_empty()).then(|| select(&all, self.key.mode, self.key.kind))
    }

    /// The key's integer for a value of the column.
    #[inline]
    fn converted(&self, value: u64) -> u64 {
        match (self.conversion, &self.terms) {
            (Some((stored, own)), _) => stored.convert(value, own),
            (None, Terms::Ranked(_, order)) => self.spaced(order.ranks[value as usize].into()),
            (None, _) => self.spaced(value),
        }
    }
}

/// The rank of the first value at or above `term`, and whether it is `term`.
fn rank_of(digests: &Digests, order: &ValueOrder, term: &[u8]) -> Result<(u64, bool)> {
    let (mut low, mut high) = (0, order.ordinals.len());
    while low < high {
        let middle = low.midpoint(high);
        match digests.value(order.ordinals[middle].into())?.as_slice().cmp(term) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok((middle as u64, true)),
            Ordering::Greater => high = middle,
        }
    }
    Ok((low as u64, false))
}

/// Refuses a negative number in a sort that another index has made unsigned.
pub(super) fn check_sign(name: &str, (stored, own): (Encoding, Encoding), code: u64) -> Result<()> {
    if own == Encoding::Unsigned && stored.to_whole(code) < 0 {
        return Err(crate::Error::illegal_argument(format!(
            "cannot sort by [{name}]: it is an unsigned_long in one index, and negative in another"
        )));
    }
    Ok(())
}

/// The one number that stands for several, which are sorted.
fn select(values: &[u64], mode: Mode, kind: Kind) -> u64 {
    let last = values.len() - 1;
    let values = match mode {
        Mode::Min => return values[0],
        Mode::Max => return values[last],
        Mode::Median => &values[last / 2..=last.div_ceil(2)],
        Mode::Sum | Mode::Avg => values,
    };
    let count = if mode == Mode::Sum { 1 } else { values.len() };
    if !kind.is_whole() {
        let number = values.iter().map(|&value| decode_f64(value)).sum::<f64>() / count as f64;
        return encode_f64(if kind == Kind::Float { (number as f32).into() } else { number });
    }
    if kind == Kind::Unsigned {
        let (sum, count) = (values.iter().copied().map(i128::from).sum::<i128>(), count as i128);
        return Encoding::Unsigned.nearest((sum + count / 2) / count);
    }
    // As in Elasticsearch, a sum wraps around, and a mean is taken in floating point.
    let numbers = values.iter().map(|&value| decode_i64(value));
    let sum = numbers.clone().fold(0, i64::wrapping_add);
    let total =
        if mode == Mode::Median { numbers.map(|number| number as f64).sum() } else { sum as f64 };
    encode_i64(if count == 1 { sum } else { (total / count as f64 + 0.5).floor() as i64 })
}

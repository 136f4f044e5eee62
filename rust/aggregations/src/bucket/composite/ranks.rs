//! One source's keys in one segment, as integers that are smaller for an earlier bucket.
//!
//! A string's integer comes from its ordinal, spaced out so that the strings of `after` and
//! `missing`, which the segment may lack, have places in between.

use std::cell::RefCell;
use std::cmp::Ordering;

use shoal_base::calendar::{DAY, Rounder};
use shoal_index::{Column, DocId, FieldReader, SegmentReader};
use shoal_mapping::Encoding;
use shoal_search::Result;
use shoal_search::columnar::CompetitiveRows;

use crate::bucket::keys::KeySource;
use crate::key::{Key, Kind};
use crate::source::Origin;
use crate::spec::{Interval, Member};

/// It is wider than a code, so that null has a place at either end.
pub(super) type Rank = u128;

const SPACING: u64 = 4;

pub(super) struct Ranks<'a> {
    keys: &'a KeySource,
    member: &'a Member,
    field: Option<FieldReader<'a>>,
    column: Option<Column<'a>>,
    /// The encoding of the column, if it holds numbers.
    stored: Option<Encoding>,
    rounder: RefCell<Option<Rounder<'a>>>,
    /// How far apart two codes can be whose keys are in the opposite order.
    slack: u64,
    /// The rank of a row without a value, if such a row has a key.
    missing: Option<Rank>,
}

impl<'a> Ranks<'a> {
    /// `None` if the order of the keys is not that of a column.
    pub fn new(
        keys: &'a KeySource,
        member: &'a Member,
        reader: &'a SegmentReader,
    ) -> Result<Option<Self>> {
        let (field, mapped) = match &keys.source.origin {
            Origin::Unmapped => (None, None),
            Origin::Field(name, mapped) => (reader.segment().field(name), *mapped),
            Origin::RoundedBigInteger(_) | Origin::Expression(_) => return Ok(None),
        };
        if field.map(|field| field.digests()).transpose()?.flatten().is_some() {
            return Ok(None);
        }
        let stored = field.zip(mapped).map(|(field, mapped)| field.encoding(mapped));
        // When clocks go back, by a day at most, an instant can round to an earlier key.
        let slack =
            match &keys.interval {
                Some(Interval::Dates(rounding))
                    if rounding.zone.rules.to_fixed_offset().is_err() =>
                {
                    if stored == Some(Encoding::Float) { u64::MAX } else { 2 * DAY as u64 }
                }
                _ => 0,
            };
        let mut ranks = Self {
            keys,
            member,
            field,
            column: field.map(|field| field.column()).transpose()?.flatten(),
            stored,
            rounder: keys.rounder().into(),
            slack,
            missing: None,
        };
        let given = match &keys.source.missing {
            Some(text @ Key::Bytes(_)) => Some(ranks.of_key(text)?),
            other => (other.as_ref().and_then(|key| key.code(keys.source.kind.encoding())))
                .map(|code| ranks.of_number(code)),
        };
        ranks.missing = given.or(keys.keep_missing.then(|| ranks.directed(None)));
        Ok(Some(ranks))
    }

    /// The stored codes of a row.
    #[inline]
    pub fn codes(&self, doc: DocId) -> impl Iterator<Item = u64> + use<'a> {
        self.column.map(|column| column.values(doc)).into_iter().flatten()
    }

    /// The rank for a row's code or its lack of one, if that gives a key.
    #[inline]
    pub fn of_row(&self, code: Option<u64>) -> Option<Rank> {
        code.map_or(self.missing, |code| Some(self.of_code(code)))
    }

    #[inline]
    pub fn of_code(&self, code: u64) -> Rank {
        match self.stored {
            Some(stored) => self.of_number(stored.convert(code, self.keys.source.kind.encoding())),
            None => self.directed(Some((code + 1) * SPACING)),
        }
    }

    pub fn of_key(&self, key: &Key) -> Result<Rank> {
        let Key::Bytes(text) = key else {
            return Ok(self.directed(key.code(self.keys.kind().encoding())));
        };
        let (mut ordinal, mut found) = (0, false);
        if let Some(terms) = self.field.and_then(|field| field.terms()) {
            let mut cursor = terms.cursor();
            (ordinal, found) = match cursor.seek(text)? {
                true => (cursor.ordinal(), cursor.term() == text),
                false => (terms.len(), false),
            };
        }
        let side = self.keys.source.missing.as_ref().map_or(0, |missing| key.cmp(missing) as i64);
        let gap = if found { 0 } else { (SPACING / 2).wrapping_add_signed(-side) };
        Ok(self.directed(Some((ordinal + 1) * SPACING - gap)))
    }

    pub fn all_rows(&self, reader: &'a SegmentReader) -> Result<CompetitiveRows<'a>> {
        CompetitiveRows::new(reader, self.field, self.member.descending)
    }

    /// Leaves `rows` with those that have a key from rank `least` to `greatest`.
    pub fn restrict(&self, rows: &mut CompetitiveRows, (least, greatest): (Rank, Rank)) {
        let place = |rank: Rank| match rank {
            _ if rank < least => Ordering::Less,
            _ if rank > greatest => Ordering::Greater,
            _ => Ordering::Equal,
        };
        let missing = self.missing.is_some_and(|rank| place(rank).is_eq());
        rows.restrict(|code| place(self.of_code(code)), self.slack, missing);
    }

    /// The rank for a value in the source's own encoding.
    #[inline]
    fn of_number(&self, code: u64) -> Rank {
        debug_assert_ne!(self.keys.source.kind, Kind::Bytes);
        self.directed(Some(self.keys.key_code(code, self.rounder.borrow_mut().as_mut())))
    }

    #[inline]
    fn directed(&self, code: Option<u64>) -> Rank {
        match code {
            Some(code) => 1 + Rank::from(if self.member.descending { !code } else { code }),
            None if self.member.null_last => Rank::MAX,
            None => 0,
        }
    }
}

//! The value of one scoring function for a row.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use shoal_base::cancel;
use shoal_index::{Column, DocId, FieldReader, Segment, TermCursor};
use shoal_mapping::{Encoding, GeoPoint};
use shoal_query::function_score::{Combine, Decay, Failure, Origin, Source};
use shoal_query::geo::arc_distance;

use crate::Result;

/// A function's source in one segment.
pub(super) struct Values<'a> {
    source: &'a Source,
    failure: &'a Failure,
    segment: &'a Segment,
    field: Option<FieldReader<'a>>,
    column: Option<Column<'a>>,
    /// The dictionary behind a column of ordinals, since ordinals differ from segment to segment.
    terms: Option<TermCursor<'a>>,
}

impl<'a> Values<'a> {
    pub fn open(source: &'a Source, failure: &'a Failure, segment: &'a Segment) -> Result<Self> {
        let field = match source {
            Source::One => None,
            Source::FieldValue { field, .. }
            | Source::Decay { field, .. }
            | Source::Random { field, .. } => segment.field(field),
        };
        let column = field.map(|field| field.column()).transpose()?.flatten();
        let terms =
            field.filter(|field| matches!(field.kind(), shoal_index::FieldKind::Terms { .. }));
        let terms = terms.and_then(|field| Some(field.terms()?.cursor()));
        Ok(Self { source, failure, segment, field, column, terms })
    }

    /// The function's value, which is never negative. A row that has no valid value is reported as
    /// the query's failure.
    pub fn get(&mut self, doc: DocId) -> f64 {
        let first = || self.column.as_ref()?.first(doc);
        match self.source {
            Source::One => 1.0,
            Source::FieldValue { field, encoding, factor, modifier, missing } => {
                let Some(value) = first().map(|code| self.number(*encoding, code)).or(*missing)
                else {
                    self.failure.report(|| {
                        format!(
                            "[field_value_factor] met a document without [{field}]: set [missing]"
                        )
                    });
                    return 0.0;
                };
                let result = modifier.apply(value * f64::from(*factor));
                if result >= 0.0 {
                    return result;
                }
                self.failure.report(|| format!("[field_value_factor] makes {result} of the value {value} in [{field}], but a score cannot be negative"));
                0.0
            }
            Source::Decay { encoding, decay, .. } => decay.at(self.distance(*encoding, decay, doc)),
            Source::Random { seed, field, encoding } => {
                let hash = self
                    .hash(FixedState::with_seed(*seed), field, *encoding, doc)
                    .unwrap_or_else(|error| {
                        self.failure.report(|| error.to_string());
                        0
                    });
                // 24 bits, which a score holds exactly.
                (hash >> 40) as f64 / f64::from(1 << 24)
            }
        }
    }

    /// No row has a greater value. It is `None` if a row might fail, which pruning must not hide.
    pub fn bound(&self) -> Option<f64> {
        let Source::FieldValue { encoding, factor, modifier, missing, .. } = self.source else {
            return Some(1.0);
        };
        let column = self.column?;
        let (least, greatest) = column.bounds()?;
        let absent = if column.dense().is_some() { None } else { Some((*missing)?) };
        let ends = [least, greatest].map(|code| self.number(*encoding, code));
        // From 0 up, every modifier either rises or falls.
        ends.into_iter().chain(absent).try_fold(0.0, |most: f64, value| {
            let argument = value * f64::from(*factor);
            let result = modifier.apply(argument);
            (argument >= 0.0 && (0.0..f64::INFINITY).contains(&result))
                .then_some(most.max(result * (1.0 + 1e-9)))
        })
    }

    fn number(&self, mapped: Encoding, code: u64) -> f64 {
        self.field.map_or(mapped, |field| field.encoding(mapped)).to_f64(code)
    }

    fn distance(&self, mapped: Encoding, decay: &Decay, doc: DocId) -> f64 {
        let Some(column) = &self.column else { return 0.0 };
        cancel::check_for(column.range(doc).len());
        let distances = column.values(doc).map(|value| match decay.origin {
            Origin::Number(origin) => (self.number(mapped, value) - origin).abs(),
            Origin::Point { lat, lon } => {
                let point = GeoPoint::decode(value);
                arc_distance(lat, lon, point.lat, point.lon)
            }
        });
        let mode = decay.multi_value_mode;
        let beyond = distances.map(|distance| (distance - decay.offset).max(0.0));
        match beyond.reduce(|so_far, next| mode.fold(so_far, next)) {
            Some(sum) if mode == Combine::Avg => sum / column.range(doc).len() as f64,
            combined => combined.unwrap_or(0.0),
        }
    }

    fn hash(
        &mut self,
        hasher: FixedState,
        field: &str,
        mapped: Option<Encoding>,
        doc: DocId,
    ) -> Result<u64> {
        let value = self.column.as_ref().and_then(|column| column.first(doc));
        Ok(match (field, value, &mut self.terms) {
            ("_id", ..) => hasher.hash_one(self.segment.doc_id(doc)?),
            ("_seq_no", ..) => hasher.hash_one(self.segment.seq_no(doc)?),
            ("_doc", ..) => hasher.hash_one((self.segment.id(), doc)),
            (_, Some(ordinal), Some(terms)) => {
                terms.seek_ordinal(ordinal)?;
                hasher.hash_one(terms.term())
            }
            _ => hasher.hash_one(value.map(|code| match self.field.zip(mapped) {
                Some((field, mapped)) => field.encoding(mapped).convert(code, mapped),
                None => code,
            })),
        })
    }
}

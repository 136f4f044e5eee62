//! Telling, from the least and greatest value of each column, that a shard has no match.

use std::sync::Arc;

use shoal_index::SegmentReader;
use shoal_query::Query;

use crate::Result;

/// False only if nothing matches. It reads no postings.
pub(crate) fn can_match(query: &Query, segments: &[Arc<SegmentReader>]) -> Result<bool> {
    Ok(match query {
        Query::None => false,
        Query::NumberRange { field, min, max } => {
            for field in segments.iter().filter_map(|reader| reader.segment().field(field)) {
                let Some(column) = field.column()? else { return Ok(true) };
                if column
                    .bounds()
                    .is_some_and(|(least, greatest)| least <= *max && *min <= greatest)
                {
                    return Ok(true);
                }
            }
            false
        }
        Query::Bool(bool) => {
            let count = |clauses: &[Query]| -> Result<usize> {
                clauses.iter().map(|clause| can_match(clause, segments).map(usize::from)).sum()
            };
            let required = bool.must.len() + bool.filter.len();
            let wanted = bool.minimum_should_match.max((required == 0).into());
            count(&bool.must)? + count(&bool.filter)? == required
                && (wanted == 0 || count(&bool.should)? >= wanted)
        }
        Query::ConstantScore(inner) | Query::Boost(inner, _) => can_match(inner, segments)?,
        Query::Cached(inner) => can_match(inner, segments)?,
        _ => true,
    })
}

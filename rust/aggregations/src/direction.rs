//! Ascending and descending orders.

use std::cmp::Ordering;

use serde_json::Value;

use crate::Result;
use crate::error::refuse;

/// Reverses `ordering` if `descending`.
#[inline]
pub(crate) fn directed(ordering: Ordering, descending: bool) -> Ordering {
    if descending { ordering.reverse() } else { ordering }
}

/// NaN, which stands for no value, comes last in either direction.
#[inline]
pub(crate) fn compare_numbers(a: f64, b: f64, descending: bool) -> Ordering {
    a.partial_cmp(&b)
        .map_or_else(|| a.is_nan().cmp(&b.is_nan()), |order| directed(order, descending))
}

pub(crate) fn is_descending(direction: &Value) -> Result<bool> {
    match direction.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("asc") => Ok(false),
        Some("desc") => Ok(true),
        _ => refuse!("an [order] is [asc] or [desc], not {direction}"),
    }
}

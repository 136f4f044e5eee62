//! Checking that every row can be fetched.

use super::{StoreLayout, StoreReader};
use crate::{Result, Segment};

pub(super) fn check_store(layout: &StoreLayout, segment: &Segment) -> Result<()> {
    let mut reader = StoreReader::new(&segment.file, layout);
    (0..segment.max_doc()).try_for_each(|doc| reader.get_ref(doc).map(drop))
}

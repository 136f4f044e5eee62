//! A query, tested against blocks of rows.

use shoal_index::{DocId, SegmentReader, WINDOW};

use crate::scorer::BoxedScorer;
use crate::{Mask, Result, Weight};

pub struct Filter<'a> {
    weight: &'a dyn Weight,
    scorer: Option<BoxedScorer<'a>>,
    /// Whether each row of the last block matches.
    pub matches: Vec<bool>,
}

impl<'a> Filter<'a> {
    pub fn new(weight: &'a dyn Weight) -> Self {
        Self { weight, scorer: None, matches: Vec::new() }
    }

    pub fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.scorer = self.weight.scorer(segment)?;
        Ok(())
    }

    /// The rows of a window that match, of those `wanted`.
    pub fn within(&mut self, base: DocId, wanted: &Mask) -> Mask {
        let Some(scorer) = &mut self.scorer else { return Mask::EMPTY };
        let mut mask = wanted.clone();
        scorer.matches(base, &mut mask);
        mask
    }

    pub fn test(&mut self, mut docs: &[DocId]) {
        self.matches.clear();
        let Some(scorer) = &mut self.scorer else { return self.matches.resize(docs.len(), false) };
        while let Some(&first) = docs.first() {
            let base = first - first % WINDOW as DocId;
            let (here, rest) =
                docs.split_at(docs.partition_point(|doc| doc - base < WINDOW as DocId));
            let mut mask = Mask::EMPTY;
            here.iter().for_each(|doc| mask.insert((doc - base) as usize));
            scorer.matches(base, &mut mask);
            self.matches.extend(here.iter().map(|doc| mask.contains((doc - base) as usize)));
            docs = rest;
        }
    }
}

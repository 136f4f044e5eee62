//! Finding the rows of a page before it is collected.
//!
//! Each segment is searched for its own first tuples, by the [`ranks`](super::ranks) of their keys,
//! so no string is read. Only the rows of those tuples reach the collector, and the aggregations
//! below it. If buckets turn out to be large, a list of rows would cost more than it saves, and the
//! collector gets the rows within a range of the first source.

use std::collections::BTreeSet;

use shoal_base::cancel;
use shoal_index::{DocId, SegmentReader};
use shoal_search::columnar::CompetitiveRows;
use shoal_search::scorer::{BoxedScorer, FilteredScorer, ListScorer, filtered};
use shoal_search::{Explanation, Mask, Result, Scorer, Weight, candidate_windows};

use super::Page;
use super::ranks::{Rank, Ranks};

/// The list of rows is given up at this many for each tuple found, plus this share of the segment.
const ROWS_PER_TUPLE: usize = 4;
const SPARE_SHARE: usize = 128;

/// Matches at least those of `matches` that have any of the first `size` tuples of the page.
pub(super) struct PageRows<'a> {
    pub page: &'a Page,
    pub size: usize,
    pub matches: &'a dyn Weight,
}

impl Weight for PageRows<'_> {
    fn scorer<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(mut query) = self.matches.scorer(reader)? else { return Ok(None) };
        let Some(mut first) = FirstTuples::new(self.page, self.size, reader)? else {
            return Ok(Some(query));
        };
        first.search(&mut *query, reader)?;
        Ok(Some(Box::new(FilteredScorer { filter: first.into_filter(reader)?, scorer: query })))
    }

    fn explain(&self, reader: &SegmentReader, doc: DocId) -> Result<Option<Explanation>> {
        self.matches.explain(reader, doc)
    }
}

/// The first tuples of one segment so far.
struct FirstTuples<'a> {
    sources: Vec<Ranks<'a>>,
    size: usize,
    after: Option<Vec<Rank>>,
    best: BTreeSet<Vec<Rank>>,
    /// The rows that could be on the page when they were met, until there are too many.
    rows: Option<Vec<DocId>>,
    most_rows: usize,
    tuple: Vec<Rank>,
}

impl<'a> FirstTuples<'a> {
    /// `None` if a source has no ranks in the segment.
    fn new(page: &'a Page, size: usize, reader: &'a SegmentReader) -> Result<Option<Self>> {
        let sources = page.sources.iter().zip(&page.spec.members);
        let sources = sources.map(|(keys, member)| Ranks::new(keys, member, reader));
        let Some(sources) = sources.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
        let after = (page.after.as_ref())
            .map(|keys| sources.iter().zip(keys).map(|(ranks, key)| ranks.of_key(key)).collect());
        Ok(Some(Self {
            after: Option::<Result<_>>::transpose(after)?,
            tuple: vec![0; sources.len()],
            sources,
            size,
            best: BTreeSet::new(),
            rows: Some(Vec::new()),
            most_rows: reader.max_doc() as usize / SPARE_SHARE,
        }))
    }

    fn search(&mut self, query: &mut dyn Scorer, reader: &'a SegmentReader) -> Result<()> {
        let mut range = self.first_ranks();
        let mut rows = self.competitive(reader)?;
        while self.rows.is_some()
            && let Some(docs) = rows.next_batch(query, self.size)?
        {
            docs.into_iter().for_each(|doc| self.add(doc));
            range = self.first_ranks();
            self.sources[0].restrict(&mut rows, range);
        }
        if rows.is_exhausted() {
            return Ok(());
        }
        let mut windows: Vec<_> = candidate_windows(query, reader.max_doc()).collect();
        windows.sort_by_key(|&base| rows.promise(base));
        for base in windows {
            let mut mask = Mask::rows(base, reader.max_doc(), reader.searchable());
            // Without a list of rows, a sample is enough to find where the page ends at the latest.
            if self.rows.is_none() {
                mask.0[1..].fill(0);
            }
            filtered(&mut rows, query, base, &mut mask, None);
            for offset in mask.iter() {
                self.add(base + offset as DocId);
                if self.rows.is_none() {
                    break;
                }
            }
            if std::mem::replace(&mut range, self.first_ranks()) != range {
                self.sources[0].restrict(&mut rows, range);
            }
        }
        Ok(())
    }

    fn into_filter(mut self, reader: &'a SegmentReader) -> Result<BoxedScorer<'a>> {
        let Some(mut docs) = self.rows.take() else {
            return Ok(Box::new(self.competitive(reader)?));
        };
        docs.sort_unstable();
        docs.retain(|&doc| self.offer(doc));
        Ok(Box::new(ListScorer::new(docs.into_iter().map(|doc| (doc, 0.0)).collect())))
    }

    fn competitive(&self, reader: &'a SegmentReader) -> Result<CompetitiveRows<'a>> {
        let mut rows = self.sources[0].all_rows(reader)?;
        self.sources[0].restrict(&mut rows, self.first_ranks());
        Ok(rows)
    }

    /// The last tuple, once there is a whole page.
    fn last(&self) -> Option<&Vec<Rank>> {
        self.best.last().filter(|_| self.best.len() == self.size)
    }

    /// The least and the greatest rank that the first key of a tuple on the page can have.
    fn first_ranks(&self) -> (Rank, Rank) {
        let past = Rank::from(self.sources.len() == 1);
        let least = self.after.as_ref().map_or(0, |after| after[0].saturating_add(past));
        (least, self.last().map_or(Rank::MAX, |last| last[0]))
    }

    fn add(&mut self, doc: DocId) {
        if self.offer(doc)
            && let Some(rows) = &mut self.rows
        {
            rows.push(doc);
            self.rows.take_if(|rows| rows.len() > self.most_rows);
        }
    }

    /// Notes tuples of a row, and tells whether it may have one that is on the page.
    ///
    /// Of each source but the first, one value is read, since a row can have very many combinations.
    /// A row with more is judged by its first key alone.
    fn offer(&mut self, doc: DocId) -> bool {
        cancel::check();
        let mut has_more = false;
        for (rank, source) in self.tuple.iter_mut().zip(&self.sources).skip(1) {
            let mut codes = source.codes(doc);
            let Some(found) = source.of_row(codes.next()) else { return false };
            (*rank, has_more) = (found, has_more || codes.next().is_some());
        }
        let (mut codes, mut wanted) = (self.sources[0].codes(doc), false);
        let mut next = self.sources[0].of_row(codes.next());
        while let Some(first) = next {
            self.tuple[0] = first;
            if self.after.as_ref().is_none_or(|after| *after < self.tuple)
                && self.last().is_none_or(|last| self.tuple <= *last)
            {
                self.keep_tuple();
                wanted = true;
            } else if has_more {
                let (least, greatest) = self.first_ranks();
                wanted |= (least..=greatest).contains(&first);
            }
            next = codes.next().map(|code| self.sources[0].of_code(code));
        }
        wanted
    }

    fn keep_tuple(&mut self) {
        if !self.best.contains(&self.tuple) {
            self.best.insert(self.tuple.clone());
            self.most_rows += ROWS_PER_TUPLE;
            if self.best.len() > self.size {
                self.best.pop_last();
            }
        }
    }
}

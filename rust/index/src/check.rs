//! Walking a whole segment to confirm that its parts agree.

use crate::{BLOCK, BitSet, DocId, FieldKind, FieldReader, FieldStats, Postings, Result, Segment};

impl Segment {
    /// Verifies every checksum and invariant, reading the whole file.
    pub fn verify(&self) -> Result<()> {
        self.file.verify()?;
        self.verify_rows()?;
        self.fields().try_for_each(|field| FieldCheck { field, max_doc: self.max_doc() }.run())
    }

    fn verify_rows(&self) -> Result<()> {
        let nested = self.nested_rows().map(|rows| rows.present()).transpose()?.flatten();
        let mut store = self.store();
        for doc in 0..self.max_doc() {
            store.get_ref(doc)?;
            let id = self.doc_id(doc)?;
            let sound = if nested.is_some_and(|nested| nested.contains(doc)) {
                id.is_empty() && doc + 1 < self.max_doc()
            } else {
                self.seq_no(doc).and(self.primary_term(doc)).and(self.version(doc))?;
                self.routing(doc)?;
                self.find_id(id)?.is_some_and(|last| last >= doc)
            };
            if !sound {
                return Err(self.file.corrupt(format!("row {doc} does not agree with its id")));
            }
        }
        Ok(())
    }
}

struct FieldCheck<'a> {
    field: FieldReader<'a>,
    max_doc: DocId,
}

impl FieldCheck<'_> {
    fn require(&self, holds: bool, what: &str) -> Result<()> {
        let name = self.field.name();
        if holds { Ok(()) } else { Err(self.field.file.corrupt(format!("{name} has {what}"))) }
    }

    fn run(&self) -> Result<()> {
        let present = self.field.present()?.map_or(self.max_doc, |rows| rows.iter().count() as u32);
        self.require(present == self.field.present_count(), "a wrong count of rows")?;
        self.terms()?;
        self.column()
    }

    fn terms(&self) -> Result<()> {
        let Some(terms) = self.field.terms() else { return Ok(()) };
        let (mut cursor, mut last) = (terms.cursor(), Vec::new());
        let (mut with_terms, mut total_term_freq) = (BitSet::empty(self.max_doc), 0);
        while cursor.advance()? {
            self.require(cursor.ordinal() == 0 || *last < *cursor.term(), "terms out of order")?;
            cursor.term().clone_into(&mut last);
            let found = terms.get(&last)?.map(|info| info.doc_freq);
            self.require(found == Some(cursor.info().doc_freq), "a term that its index misses")?;
            let postings = self.field.postings(cursor.info())?;
            total_term_freq += self.postings(&postings, &mut with_terms)?;
        }
        let stats = FieldStats { doc_count: with_terms.count().into(), total_term_freq };
        self.require(stats == self.field.stats(), "wrong statistics")
    }

    /// Returns the sum of the frequencies.
    fn postings(&self, postings: &Postings, with_terms: &mut BitSet) -> Result<u64> {
        let (norms, present) = (self.field.norms()?, self.field.present()?);
        let (mut number, mut next, mut sum, mut sound) = (0, 0, 0, true);
        postings.for_each(|doc, freq, positions| {
            sound &= (next..self.max_doc).contains(&doc);
            if !sound {
                return;
            }
            let (block, norm) = (number as usize / BLOCK, norms.map_or(1, |it| it[doc as usize]));
            let bounds = [postings.impacts(), postings.block_impacts(block)];
            sound &= bounds.into_iter().flatten().all(|impacts| {
                impacts.pairs().iter().any(|&(most, least)| freq <= most && norm >= least)
            });
            sound &= (postings.block_start(block)..=postings.block_end(block)).contains(&doc)
                && present.is_none_or(|rows| rows.contains(doc))
                && postings.dense().is_none_or(|bits| bits.rank(doc) == number)
                && positions.eq(postings.positions(number));
            with_terms.insert(doc);
            (number, next, sum) = (number + 1, doc + 1, sum + u64::from(freq));
        });
        self.require(sound, "postings that disagree with their skip data")?;
        Ok(sum)
    }

    fn column(&self) -> Result<()> {
        let Some(column) = self.field.column()? else { return Ok(()) };
        let ordinals = matches!(self.field.kind(), FieldKind::Terms { .. });
        let term_count = self.field.terms().map_or(0, |terms| terms.len());
        let mut count = 0;
        for doc in 0..self.max_doc {
            let mut values = column.values(doc);
            count += values.len();
            let sound = if ordinals {
                values.clone().is_sorted_by(|a, b| a < b) && values.all(|it| it < term_count)
            } else {
                values.is_sorted()
            };
            self.require(sound, "column values out of order or range")?;
        }
        self.require(count == column.numbers().len(), "column values that belong to no row")
    }
}

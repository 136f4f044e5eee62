//! Counting an exact phrase's occurrences in rows that have all its terms.
//!
//! Each term's positions in a row become a 64-bit mask, modulo 64, and the masks are ANDed. That is
//! exact for a short row. A long row in which a bit is left is matched again, on longer bitmaps or
//! by merging its positions.

use shoal_base::cancel;
use shoal_index::{BLOCK, DocId, Folded, PositionsPlace, Postings};

use crate::scorer::{Intersection, PostingsCursor};

/// The length of a bitmap of positions, in 64-bit words. Longer rows are matched by merging.
const BITMAP_WORDS: usize = 8;

struct PhraseTerm<'a> {
    cursor: PostingsCursor<'a>,
    /// How far this term is from the phrase's last, so that each occurrence names an end.
    to_end: u32,
    /// Where its positions are, for each row of the last batch that got as far as this term.
    places: Vec<PositionsPlace>,
}

pub struct PhraseMatcher<'a> {
    /// The rarest first.
    terms: Vec<PhraseTerm<'a>>,
    ends: Vec<u32>,
    batch: Option<Box<Batch>>,
}

/// The rows of a batch in which the phrase may still occur.
struct Batch {
    docs: [DocId; BLOCK],
    /// Each row's place among those that the batch began with.
    origins: [u8; BLOCK],
    /// Where the phrase may end, modulo 64, and the greatest end that any term has named.
    ends: [u64; BLOCK],
    greatest: [u64; BLOCK],
    postings: [u32; BLOCK],
    folded: Folded,
}

impl Batch {
    fn new() -> Box<Self> {
        let (docs, postings, ends, greatest) = ([0; BLOCK], [0; BLOCK], [0; BLOCK], [0; BLOCK]);
        Box::new(Self {
            docs,
            origins: [0; BLOCK],
            ends,
            greatest,
            postings,
            folded: Folded::default(),
        })
    }

    /// Keeps those of the first `count` rows in which `term` fits an end, and returns their number.
    fn fold_in(&mut self, count: usize, term: &mut PhraseTerm) -> usize {
        let Self { docs, origins, ends, greatest, postings, folded } = self;
        term.cursor.number_each(&docs[..count], postings);
        term.cursor.postings().fold_positions(&postings[..count], folded);
        term.places.resize(BLOCK, PositionsPlace::default());
        let (places, mut kept) = (&mut term.places[..BLOCK], 0);
        for at in 0..count.min(BLOCK) {
            let (left, to) = (ends[at] & folded.bits[at].rotate_left(term.to_end), kept % BLOCK);
            places[usize::from(origins[at]) % BLOCK] = folded.places[at];
            (docs[to], origins[to], ends[to]) = (docs[at], origins[at], left);
            greatest[to] = greatest[at].max(folded.lasts[at] + u64::from(term.to_end));
            kept += usize::from(left != 0);
        }
        kept
    }
}

impl<'a> PhraseMatcher<'a> {
    /// Takes each term's position in the phrase, and its postings.
    pub fn new(mut terms: Vec<(u32, Postings<'a>)>) -> Self {
        let last = terms.iter().map(|&(position, _)| position).max().unwrap_or(0);
        terms.sort_by_key(|(_, postings)| postings.doc_freq());
        let term = |(position, postings)| PhraseTerm {
            cursor: PostingsCursor::new(postings),
            to_end: last - position,
            places: Vec::new(),
        };
        Self { terms: terms.into_iter().map(term).collect(), ends: Vec::new(), batch: None }
    }

    /// The terms' postings, the rarest first.
    pub fn lists(&self) -> impl Iterator<Item = Postings<'a>> {
        self.terms.iter().map(|term| *term.cursor.postings())
    }

    pub(super) fn cursors(&mut self) -> impl Iterator<Item = &mut PostingsCursor<'a>> {
        self.terms.iter_mut().map(|term| &mut term.cursor)
    }

    /// Moves to the front those of the first `count` rows for which `worth` accepts each term's
    /// frequency, and returns their number. A phrase occurs no more often than any of its terms.
    #[inline]
    pub fn keep_promising(
        &mut self,
        docs: &mut [DocId; BLOCK],
        mut count: usize,
        worth: impl Fn(DocId, u32) -> bool,
    ) -> usize {
        let mut freqs = [0; BLOCK];
        for cursor in self.cursors() {
            cursor.number_each(&docs[..count], &mut freqs);
            let (postings, mut kept) = (cursor.postings(), 0);
            freqs[..count].iter_mut().for_each(|posting| *posting = postings.freq(*posting));
            for at in 0..count.min(BLOCK) {
                let doc = docs[at];
                docs[kept % BLOCK] = doc;
                kept += usize::from(worth(doc, freqs[at]));
            }
            count = kept;
        }
        count
    }

    /// Calls `visit` with each of `docs` that has the phrase, and how often. They are sorted, at
    /// most a block, and have all the terms.
    #[inline]
    pub fn for_each_match(&mut self, docs: &[DocId], mut visit: impl FnMut(DocId, u32)) {
        cancel::check();
        let (mut batch, mut count) = (self.batch.take().unwrap_or_else(Batch::new), docs.len());
        batch.docs[..count].copy_from_slice(docs);
        batch.origins = std::array::from_fn(|at| at as u8);
        batch.ends[..count].fill(u64::MAX);
        batch.greatest[..count].fill(0);
        for term in &mut self.terms {
            count = batch.fold_in(count, term);
        }
        for at in 0..count {
            let freq = match batch.greatest[at] / 64 {
                0 => batch.ends[at].count_ones(),
                words if words < BITMAP_WORDS as u64 => self.freq_by_bitmaps(batch.origins[at]),
                _ => self.freq(batch.docs[at]),
            };
            if freq > 0 {
                visit(batch.docs[at], freq);
            }
        }
        self.batch = Some(batch);
    }

    /// Calls `visit` with every row of the segment that has the phrase, and how often.
    #[inline]
    pub fn for_all_matches(&mut self, mut visit: impl FnMut(DocId, u32)) {
        let mut intersection = Intersection::new(self.lists());
        // The few rows that blocks may leave are gathered, since a batch's cache misses overlap.
        let (mut docs, mut gathered) = ([0; BLOCK], Vec::with_capacity(BLOCK));
        for block in 0..intersection.block_count() {
            let found = intersection.matches_in(block, &mut docs);
            if gathered.len() + found.len() > BLOCK {
                self.for_each_match(&gathered, &mut visit);
                gathered.clear();
            }
            gathered.extend_from_slice(found);
        }
        if !gathered.is_empty() {
            self.for_each_match(&gathered, visit);
        }
    }

    /// How often the phrase occurs in a row of the last batch, whose ends all fit the bitmaps.
    fn freq_by_bitmaps(&self, origin: u8) -> u32 {
        let mut ends = [u64::MAX; BITMAP_WORDS];
        for PhraseTerm { cursor, to_end, places } in &self.terms {
            let before = std::mem::take(&mut ends);
            for position in cursor.postings().positions_in(places[usize::from(origin)]) {
                let (word, bit) =
                    ((position + to_end) as usize / 64 % BITMAP_WORDS, (position + to_end) % 64);
                ends[word] |= before[word] & 1 << bit;
            }
        }
        ends.iter().map(|word| word.count_ones()).sum()
    }

    /// How often the phrase occurs in `doc`, by merging the terms' positions.
    pub fn freq(&mut self, doc: DocId) -> u32 {
        cancel::check();
        let mut lists = self.terms.iter_mut().map(|PhraseTerm { cursor, to_end, .. }| {
            let positions = cursor.find(doc).map(|posting| cursor.postings().positions(posting));
            positions.into_iter().flatten().map(|position| position.saturating_add(*to_end))
        });
        self.ends.clear();
        self.ends.extend(lists.next().expect("a phrase has terms"));
        // Filters such as synonyms can put one term at one position twice.
        self.ends.dedup();
        for mut others in lists {
            let mut other = others.next();
            self.ends.retain(|&end| {
                while other.is_some_and(|other| other < end) {
                    other = others.next();
                }
                other == Some(end)
            });
            if self.ends.is_empty() {
                break;
            }
        }
        self.ends.len() as u32
    }
}

//! How often, and how closely, the words of a phrase occur in one row.
//!
//! Each word's positions are shifted back by its place in the phrase, so that an exact match has
//! them all equal, and the distance of a loose one is the width between the least and the
//! greatest. The matching is greedy, as Lucene's is: the lowest word advances until it passes
//! another, and the least width on the way counts as one match of weight `1 / (1 + width)`.

use shoal_base::cancel;

/// The occurrences of one word of the phrase.
#[derive(Default)]
pub(super) struct Occurrences {
    /// The word's positions, ascending. There is at least one while a phrase is counted.
    pub positions: Vec<u32>,
    /// The word's place in the phrase.
    pub offset: u32,
    /// The other words that share a term with this one. Two words cannot use one position.
    pub repeats: Vec<usize>,
    pub current: usize,
}

impl Occurrences {
    fn position(&self) -> u32 {
        self.positions[self.current]
    }

    fn shifted(&self) -> i64 {
        i64::from(self.position()) - i64::from(self.offset)
    }
}

/// The positions of the first word at which the others follow exactly.
pub(super) fn exact_starts(words: &[Occurrences]) -> impl Iterator<Item = u32> {
    let (first, others) = words.split_first().expect("a phrase has words");
    first.positions.iter().copied().filter(|start| {
        let place = |word: &Occurrences| start.saturating_add(word.offset - first.offset);
        others.iter().all(|word| word.positions.binary_search(&place(word)).is_ok())
    })
}

/// There must be at least two words, in the order of the phrase.
pub(super) fn sloppy_freq(words: &mut [Occurrences], slop: u32) -> f32 {
    words.iter_mut().for_each(|word| word.current = 0);
    let mut matcher = SloppyMatcher {
        end: words.iter().map(Occurrences::shifted).fold(i64::MIN, i64::max),
        words,
    };
    while let Some(word) = (0..matcher.words.len()).find(|&word| matcher.collision(word).is_some())
    {
        cancel::check();
        if !matcher.separate(word) {
            return 0.0;
        }
    }
    let mut freq = 0.0;
    loop {
        let (lowest, next) = matcher.lowest();
        let mut width = matcher.end - matcher.words[lowest].shifted();
        let goes_on = loop {
            if !(matcher.advance(lowest) && matcher.separate(lowest)) {
                break false;
            }
            if matcher.words[lowest].shifted() > next {
                break true;
            }
            width = width.min(matcher.end - matcher.words[lowest].shifted());
        };
        if width <= slop.into() {
            freq += 1.0 / (1.0 + width as f32);
        }
        if !goes_on {
            return freq;
        }
    }
}

struct SloppyMatcher<'a> {
    words: &'a mut [Occurrences],
    /// The greatest shifted position.
    end: i64,
}

impl SloppyMatcher<'_> {
    /// The word with the least shifted position, and the least position of the others.
    fn lowest(&self) -> (usize, i64) {
        let (mut lowest, mut least, mut next) = (0, i64::MAX, i64::MAX);
        for (word, shifted) in self.words.iter().map(Occurrences::shifted).enumerate() {
            if shifted < least {
                (lowest, least, next) = (word, shifted, least);
            } else {
                next = next.min(shifted);
            }
        }
        (lowest, next)
    }

    /// Returns false if the word has no more occurrences.
    fn advance(&mut self, word: usize) -> bool {
        cancel::check();
        let word = &mut self.words[word];
        let more = word.current + 1 < word.positions.len();
        if more {
            word.current += 1;
            self.end = self.end.max(word.shifted());
        }
        more
    }

    fn collision(&self, word: usize) -> Option<usize> {
        let word = &self.words[word];
        word.repeats
            .iter()
            .copied()
            .find(|&repeat| self.words[repeat].position() == word.position())
    }

    /// While the word shares a position with a repeat, moves on the later of the two.
    fn separate(&mut self, mut word: usize) -> bool {
        while let Some(repeat) = self.collision(word) {
            word = word.max(repeat);
            if !self.advance(word) {
                return false;
            }
        }
        true
    }
}

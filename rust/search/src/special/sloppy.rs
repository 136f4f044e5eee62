//! How often, and how closely, the words of a phrase occur in one row.
//!
//! Each word's positions are shifted back by its place in the phrase, so that an exact match has
//! them all equal, and the distance of a loose one is the spread between the least and the
//! greatest. The sweep is greedy, as Lucene's is: the hindmost word moves on until it overtakes
//! another, and the tightest spread on the way counts as one match of weight `1 / (1 + spread)`.

/// The occurrences of one word of the phrase.
#[derive(Default)]
pub(super) struct Occurrences {
    /// Ascending, and never empty while a phrase is counted.
    pub positions: Vec<u32>,
    /// The word's place in the phrase.
    pub offset: u32,
    /// The other words that share a term with this one. Two words cannot use one position.
    pub rivals: Vec<usize>,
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

pub(super) fn exact_freq(words: &[Occurrences]) -> f32 {
    let (first, others) = words.split_first().expect("a phrase has words");
    let follows = |start: &&u32| {
        let place = |word: &Occurrences| start.saturating_add(word.offset - first.offset);
        others.iter().all(|word| word.positions.binary_search(&place(word)).is_ok())
    };
    first.positions.iter().filter(follows).count() as f32
}

/// There must be at least two words, in the order of the phrase.
pub(super) fn sloppy_freq(words: &mut [Occurrences], slop: u32) -> f32 {
    words.iter_mut().for_each(|word| word.current = 0);
    let mut sweep =
        Sweep { end: words.iter().map(Occurrences::shifted).fold(i64::MIN, i64::max), words };
    while let Some(word) = (0..sweep.words.len()).find(|&word| sweep.collision(word).is_some()) {
        if !sweep.separate(word) {
            return 0.0;
        }
    }
    let mut freq = 0.0;
    loop {
        let (hindmost, next) = sweep.hindmost();
        let mut spread = sweep.end - sweep.words[hindmost].shifted();
        let goes_on = loop {
            if !(sweep.advance(hindmost) && sweep.separate(hindmost)) {
                break false;
            }
            if sweep.words[hindmost].shifted() > next {
                break true;
            }
            spread = spread.min(sweep.end - sweep.words[hindmost].shifted());
        };
        if spread <= slop.into() {
            freq += 1.0 / (1.0 + spread as f32);
        }
        if !goes_on {
            return freq;
        }
    }
}

struct Sweep<'a> {
    words: &'a mut [Occurrences],
    /// The greatest shifted position.
    end: i64,
}

impl Sweep<'_> {
    /// The word with the least shifted position, and the least position of the others.
    fn hindmost(&self) -> (usize, i64) {
        let (mut hindmost, mut least, mut next) = (0, i64::MAX, i64::MAX);
        for (word, shifted) in self.words.iter().map(Occurrences::shifted).enumerate() {
            if shifted < least {
                (hindmost, least, next) = (word, shifted, least);
            } else {
                next = next.min(shifted);
            }
        }
        (hindmost, next)
    }

    /// Returns false if the word has no more occurrences.
    fn advance(&mut self, word: usize) -> bool {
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
        word.rivals.iter().copied().find(|&rival| self.words[rival].position() == word.position())
    }

    /// While the word shares a position with a rival, moves on the later of the two.
    fn separate(&mut self, mut word: usize) -> bool {
        while let Some(rival) = self.collision(word) {
            word = word.max(rival);
            if !self.advance(word) {
                return false;
            }
        }
        true
    }
}

//! A word that sums up a term's characters, so that most terms are ruled out without being read.

/// A bit for each class of character that a term has, under its length in the top byte.
///
/// A letter of ASCII has one class in both cases, a digit has its own, and all other characters
/// share twenty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Signature(u64);

const LENGTH_SHIFT: u32 = 56;
const CLASSES: u64 = (1 << LENGTH_SHIFT) - 1;

fn class(character: char) -> u32 {
    match character.to_ascii_lowercase() {
        letter @ 'a'..='z' => u32::from(letter) - u32::from('a'),
        digit @ '0'..='9' => 26 + u32::from(digit) - u32::from('0'),
        other => 36 + u32::from(other) % 20,
    }
}

impl Signature {
    pub fn of(text: &str) -> Self {
        let add = |(bits, length), character| (bits | 1 << class(character), length + 1);
        let (bits, length): (u64, u64) = text.chars().fold((0, 0), add);
        Self(length.min(u8::MAX.into()) << LENGTH_SHIFT | bits)
    }

    /// The classes that either has.
    pub fn union(self, other: Self) -> Self {
        Self((self.0 | other.0) & CLASSES)
    }

    /// The classes that both have.
    pub fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0 & CLASSES)
    }

    /// Whether this has all the classes of `other`.
    #[inline(always)]
    pub fn covers(self, other: Self) -> bool {
        other.0 & !self.0 & CLASSES == 0
    }

    /// The two terms are at least this many edits apart. A class that only one has takes an edit,
    /// and so does each character by which the other is longer.
    #[inline(always)]
    pub fn least_edits(self, other: Self) -> u64 {
        let one_way = |a: u64, b: u64| {
            let longer_by = (b >> LENGTH_SHIFT).saturating_sub(a >> LENGTH_SHIFT);
            u64::from((a & !b & CLASSES).count_ones()) + longer_by
        };
        one_way(self.0, other.0).max(one_way(other.0, self.0))
    }
}

//! A phrase of characters as a phrase of runs, so that each unbroken run gets one mark.

use foldhash::HashSet;
use shoal_analysis::{Token, TokenKind};
use shoal_query::Slot;

/// Joins the slots that stand for one word, or without slop for everything between separators.
pub(super) fn joined(slots: &[Slot], slop: u32) -> Vec<Slot> {
    let is_letter =
        |slot: &Slot| String::from_utf8_lossy(&slot.terms[0]).starts_with(char::is_alphanumeric);
    let runs = slots.chunk_by(|a, b| b.attached || slop == 0 && is_letter(a) && is_letter(b));
    let join = |run: &[Slot]| Slot {
        position: run[0].position,
        terms: vec![run.iter().flat_map(|slot| &slot.terms[0]).copied().collect()],
        attached: false,
    };
    runs.map(join).collect()
}

/// A token for each place where `characters` spell one of `slots`, in order of position for each.
pub(super) fn runs_of(slots: &[Slot], characters: &[Token]) -> Vec<Token> {
    let distinct: HashSet<&[u8]> = slots.iter().map(|slot| &slot.terms[0][..]).collect();
    let mut runs = Vec::new();
    for text in distinct.into_iter().filter_map(|term| str::from_utf8(term).ok()) {
        let spells = |run: &&[Token]| {
            run.iter().zip(text.chars()).all(|(token, c)| token.text.starts_with(c))
        };
        let length = text.chars().count();
        runs.extend(characters.windows(length).filter(spells).map(|run| Token {
            text: text.into(),
            end: run[length - 1].end,
            kind: TokenKind::Word,
            ..run[0]
        }));
    }
    runs
}

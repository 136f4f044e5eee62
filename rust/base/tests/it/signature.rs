use proptest::prelude::*;
use shoal_base::Signature;

const TEXT: &str = "[a-dA1é还]{0,8}";

proptest! {
    #[test]
    fn a_text_covers_each_of_its_parts(before in TEXT, part in TEXT, after in TEXT) {
        let whole = Signature::of(&format!("{before}{}{after}", part.to_ascii_uppercase()));
        prop_assert!(whole.covers(Signature::of(&part)));
        prop_assert!(!whole.covers(Signature::of("z")));
    }

    #[test]
    fn the_least_edits_are_no_more_than_were_made(
        text in TEXT,
        edits in prop::collection::vec((0..3, 0..9usize, prop::char::range('a', 'h')), 0..3),
    ) {
        let mut edited: Vec<char> = text.chars().collect();
        for &(kind, at, letter) in &edits {
            match (kind, at.min(edited.len())) {
                (0, at) => edited.insert(at, letter),
                (1, at) if at < edited.len() => _ = edited.remove(at),
                (_, at) if at < edited.len() => edited[at] = letter,
                _ => {}
            }
        }
        let edited = Signature::of(&String::from_iter(edited));
        prop_assert!(Signature::of(&text).least_edits(edited) <= edits.len() as u64);
    }
}

//! The term dictionary against a sorted list.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use fastrand::Rng;
use fst::Automaton;
use fst::automaton::{Str, Subsequence};
use shoal_index::{Compression, DocMeta, Segment, SegmentBuilder, TermDictionary, look_up};

use crate::model::{KEYWORD, open};

fn term(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(..7)).map(|_| [0, b'a', b'b', b'c', 0xff][rng.usize(..5)]).collect()
}

fn segment_of(terms: &[Vec<u8>]) -> Arc<Segment> {
    let mut builder = SegmentBuilder::new(1, Compression::Lz4, Vec::new()).unwrap();
    let field = builder.field("f", KEYWORD);
    builder.add_terms(field, terms.iter().rev());
    let meta = DocMeta { id: "1", routing: None, seq_no: 0, primary_term: 1, version: 1 };
    builder.end_document(&meta, b"", b"").unwrap();
    open(builder.finish().unwrap())
}

fn assert_intersects(dictionary: &TermDictionary, terms: &[Vec<u8>], automaton: impl Automaton) {
    let accepts = |term: &&Vec<u8>| {
        automaton.is_match(&term.iter().fold(automaton.start(), |at, &b| automaton.accept(&at, b)))
    };
    let mut found = Vec::new();
    let collected = dictionary.intersect(&automaton, |cursor| {
        found.push(cursor.term().to_vec());
        Ok(ControlFlow::Continue(()))
    });
    collected.unwrap();
    assert!(found.iter().eq(terms.iter().filter(accepts)));
}

#[test]
fn lookups_seeks_and_automata_agree_with_a_sorted_list() {
    for (seed, count) in (0..).zip([1, 30, 45, 100, 3000]) {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let terms = Vec::from_iter((0..count).map(|_| term(rng)).collect::<BTreeSet<_>>());
        let segment = segment_of(&terms);
        let dictionary = segment.field("f").unwrap().terms().unwrap();

        let mut cursor = dictionary.cursor();
        for _ in 0..3000 {
            let target = term(rng);
            let at = terms.partition_point(|term| *term < target);
            assert_eq!(dictionary.get(&target).unwrap().is_some(), terms.get(at) == Some(&target));
            let found = cursor.seek(&target).unwrap().then(|| (cursor.ordinal(), cursor.term()));
            assert_eq!(found, terms.get(at).map(|term| (at as u64, &term[..])));
            if rng.bool() {
                let ordinal = rng.usize(..terms.len());
                cursor.seek_ordinal(ordinal as u64).unwrap();
                assert_eq!(cursor.term(), terms[ordinal]);
            }
        }
        for text in ["", "a", "bc", "cab", "d"] {
            assert_intersects(&dictionary, &terms, Str::new(text));
            assert_intersects(&dictionary, &terms, Str::new(text).starts_with());
            assert_intersects(&dictionary, &terms, Subsequence::new(text));
            assert_intersects(
                &dictionary,
                &terms,
                Str::new(text).union(Str::new("ab").starts_with()),
            );
        }
    }
}

#[test]
fn a_term_is_found_in_just_the_segments_that_have_it() {
    let rng = &mut Rng::with_seed(0);
    let held = [0, 1, 45, 3000, 100].map(|count| Vec::from_iter((0..count).map(|_| term(rng))));
    let segments = held.each_ref().map(|terms| segment_of(terms));
    let dictionaries =
        segments.each_ref().map(|segment| segment.field("f").and_then(|field| field.terms()));
    for _ in 0..1000 {
        let (target, mut found) = (term(rng), Vec::new());
        let labelled = (0..).zip(dictionaries).filter_map(|(at, terms)| Some((at, terms?)));
        look_up(labelled, &target, |at, _| found.push(at)).unwrap();
        assert!(found.into_iter().eq((0..held.len()).filter(|&at| held[at].contains(&target))));
    }
}

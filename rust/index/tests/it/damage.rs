//! A damaged file is named, and never gives a wrong answer.

use std::sync::Arc;

use fastrand::Rng;
use shoal_index::{Compression, Error, FORMAT_VERSION, Segment};

use crate::model::{random_rows, write};

fn try_open(bytes: Vec<u8>) -> Result<Segment, Error> {
    Segment::open("a.seg", Arc::new(bytes))
}

fn assert_named(error: Error) {
    assert!(matches!(&error, Error::Corrupt { file, .. } if file == "a.seg"), "{error}");
}

#[test]
fn any_flipped_bit_or_cut_is_found() {
    let bytes = write(&random_rows(&mut Rng::with_seed(3), 5, true), Compression::Lz4);
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        assert_named(try_open(flipped).and_then(|segment| segment.verify()).unwrap_err());
        assert_named(try_open(bytes[..at].to_vec()).unwrap_err());
    }
}

#[test]
fn damage_is_found_by_the_read_that_meets_it() {
    let rng = &mut Rng::with_seed(4);
    let mut rows = random_rows(rng, 300, true);
    rows.iter_mut().for_each(|row| row.source = (0..2000).map(|_| rng.u8(..)).collect());
    let mut bytes = write(&rows, Compression::Lz4);
    bytes[200_000] ^= 1;
    let segment = try_open(bytes).unwrap();
    let mut refused = 0;
    for (doc, row) in (0..).zip(&rows) {
        match segment.store().get(doc) {
            Ok(stored) => assert_eq!(stored.source, row.source),
            Err(error) => {
                assert_named(error);
                refused += 1;
            }
        }
    }
    assert!((1..60).contains(&refused), "{refused}");
}

#[test]
fn other_versions_are_told_from_damage() {
    let with_version = |version: u32| {
        let mut bytes = write(&[], Compression::Lz4);
        bytes[8..12].copy_from_slice(&version.to_le_bytes());
        let checksum = crc32fast::hash(&bytes[..28]);
        bytes[28..32].copy_from_slice(&checksum.to_le_bytes());
        try_open(bytes).unwrap_err()
    };
    assert!(matches!(with_version(FORMAT_VERSION + 1), Error::FormatTooNew { .. }));
    assert!(matches!(with_version(0), Error::FormatTooOld { .. }));
}

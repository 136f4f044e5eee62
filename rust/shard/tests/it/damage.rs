//! Files that are cut, changed, lost or swapped: the answer is right, or the file is named.

use std::collections::BTreeMap;

use fastrand::Rng;
use shoal_shard::{Action, Condition, Operation, Settings};

use crate::disk::Disk;
use crate::model::Request;
use crate::subject::Subject;
use crate::{Trying, for_seeds};

type Files = BTreeMap<String, Vec<u8>>;

fn put(subject: &mut Subject, number: u32, rng: &mut Rng) {
    put_source(subject, number, serde_json::json!({"text": "a b", "n": rng.u8(..)}));
}

fn put_source(subject: &mut Subject, number: u32, body: serde_json::Value) {
    let (action, condition, id) = (Action::Index, Condition::None, format!("doc-{number}"));
    let bytes = body.to_string().into_bytes();
    let operation = Operation { action, id: &id, routing: None, body: &bytes, condition };
    subject.shard().write(operation).unwrap();
    subject.model.apply(&Request { action, id, condition, body }).unwrap();
    subject.acknowledge();
}

/// A shard with a file of every kind, and writes that only the translog has.
fn sample(seed: u64) -> Subject {
    let (mut subject, mut rng) = (Subject::create(Settings::default()), Rng::with_seed(seed));
    for ids in [0..8, 0..1] {
        ids.for_each(|id| put(&mut subject, id, &mut rng));
        subject.shard().flush().unwrap();
    }
    (7..10).for_each(|id| put(&mut subject, id, &mut rng));
    subject.shard().close(false).unwrap();
    subject
}

/// Whether the damage was noticed. An answer that is wrong fails the test.
fn is_named(sound: &Subject, files: Files, name: &str) -> bool {
    let disk = Disk::with_files(files.clone());
    let mut subject = Subject::closed(disk, sound.model.clone(), sound.settings.clone());
    let errors = match subject.open() {
        Err(error) => {
            assert_eq!(subject.disk.files().get(name), files.get(name), "the evidence is gone");
            vec![error]
        }
        Ok(()) => {
            let read = [subject.compare_gets(), subject.compare_searches()];
            let checked = subject.shard().check().unwrap();
            assert!(read.iter().all(Result::is_ok) || !checked.is_empty(), "check missed it");
            read.into_iter().filter_map(Result::err).chain(checked).collect()
        }
    };
    let name =
        if files.contains_key(name) { name } else { name.trim_start_matches(char::is_numeric) };
    errors.iter().for_each(|error| assert!(error.to_string().contains(name), "{error}"));
    !errors.is_empty()
}

/// The translog ends in reserved zeros, which mean nothing.
fn used(bytes: &[u8], name: &str) -> usize {
    let last = bytes.iter().rposition(|&byte| byte != 0).unwrap();
    if name.ends_with(".translog") { last + 1 } else { bytes.len() }
}

fn damage_each_byte(damage: impl Fn(&mut Vec<u8>, usize)) {
    for_seeds(1, |seed| {
        let sound = sample(seed);
        let files = sound.disk.files();
        for kind in ["commit", "deletions", "segment", "translog"] {
            assert!(files.keys().any(|name| name.ends_with(kind)), "there is no {kind}");
        }
        for (name, bytes) in &files {
            // A segment's own tests try every byte of one.
            let stride = if name.ends_with(".segment") { 29 } else { 1 };
            for at in (0..used(bytes, name)).step_by(stride) {
                let (_trying, mut files) = (Trying(format!("byte {at} of {name}")), files.clone());
                damage(files.get_mut(name).unwrap(), at);
                assert!(is_named(&sound, files, name));
            }
        }
    });
}

#[test]
fn a_flipped_bit_is_named() {
    damage_each_byte(|bytes, at| bytes[at] ^= 1 << (at % 8));
}

#[test]
fn a_cut_is_named() {
    damage_each_byte(Vec::truncate);
}

#[test]
fn a_file_that_is_missing_or_from_another_copy_is_named() {
    let (sound, other) = (sample(0), sample(1).disk.files());
    for name in sound.disk.files().keys() {
        let (_trying, mut files) = (Trying(name.clone()), sound.disk.files());
        files.remove(name);
        assert!(is_named(&sound, files.clone(), name));
        if !name.ends_with(".commit") {
            files.insert(name.clone(), other[name].clone());
            assert!(is_named(&sound, files, name));
        }
    }
}

/// After a crash the header vouches for all but the last sync.
#[test]
fn damage_before_the_last_sync_is_never_taken_for_a_torn_tail() {
    let (mut subject, mut rng) = (Subject::create(Settings::default()), Rng::with_seed(0));
    (0..3).for_each(|id| put(&mut subject, id, &mut rng));
    let vouched = used(&subject.disk.files()["1.translog"], "1.translog");
    put(&mut subject, 3, &mut rng);
    subject.kill();
    for at in 0..vouched {
        let mut files = subject.disk.files();
        files.get_mut("1.translog").unwrap()[at] ^= 1;
        assert!(is_named(&subject, files, "1.translog"), "byte {at}");
    }
}

#[test]
fn a_damaged_segment_is_not_backed_up() {
    for replicated in [false, true] {
        let settings = Settings { replicated, ..Settings::default() };
        let (mut sound, mut rng) = (Subject::create(settings.clone()), Rng::with_seed(0));
        // So large that opening does not read the part that is damaged.
        let text: String = (0..300_000).map(|_| rng.alphanumeric()).collect();
        put_source(&mut sound, 0, serde_json::json!({"text": text}));
        sound.shard().set_checkpoints(0, 0).unwrap();
        sound.shard().close(true).unwrap();
        let mut files = sound.disk.files();
        files.get_mut("0.segment").unwrap()[100_000] ^= 1;

        let mut subject = Subject::closed(Disk::with_files(files), sound.model, settings);
        subject.open().unwrap();
        let error = subject.shard().backup(Disk::default().directory()).unwrap_err();
        assert!(error.to_string().contains("0.segment"), "{error}");
        assert_eq!(subject.shard().failure().is_some(), replicated);
    }
}

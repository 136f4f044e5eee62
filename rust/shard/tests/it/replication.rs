//! Three copies of a shard, whose primary keeps changing.

use fastrand::Rng;
use shoal_shard::{LogChunk, Settings, Shard};

use crate::disk::{Disk, Fault};
use crate::subject::{Subject, random_settings};
use crate::{Trying, for_seeds};

fn replicated(rng: &mut Rng) -> Settings {
    Settings { replicated: true, ..random_settings(rng) }
}

fn last(copy: &Subject) -> i64 {
    copy.model.log.len() as i64 - 1
}

/// Sends some of what the replica lacks, perhaps with some that it has. False if the log is gone.
fn ship(primary: &Subject, replica: &mut Subject, rng: &mut Rng) -> bool {
    let (max_bytes, repeated) = (1 << rng.u8(..18), rng.i64(0..3));
    let read = |after: i64| primary.shard().read_log(after, max_bytes).unwrap();
    let Some(exact) = read(last(replica)) else { return false };
    assert!(exact.last_seq_no > last(replica) || exact.last_seq_no == last(primary));
    assert!(exact.records.len() <= max_bytes || exact.last_seq_no == last(replica) + 1);
    let LogChunk { records, last_seq_no: end } = read(last(replica) - repeated).unwrap_or(exact);
    replica.shard().append(&records).unwrap();
    replica.model.log = primary.model.log[..(end.max(last(replica)) + 1) as usize].to_vec();
    replica.acknowledge();
    true
}

fn roll_back(copy: &mut Subject, count: usize) {
    copy.kill();
    Shard::roll_back(copy.disk.directory(), count as i64 - 1).unwrap();
    copy.model.log.truncate(count);
    (copy.durable, copy.acknowledged) = (count, count);
    copy.open().unwrap();
}

fn rebuild(primary: &Subject) -> Subject {
    let disk = Disk::default();
    primary.shard().backup(disk.directory()).unwrap();
    let mut copy = Subject::closed(disk, primary.model.clone(), primary.settings.clone());
    copy.open().unwrap();
    copy
}

/// Makes the first copy the primary of a new term.
fn promote(copies: &mut [Subject], term: u64) {
    let (primary, replicas) = copies.split_first_mut().unwrap();
    primary.model.term = term;
    primary.shard().set_term(term).unwrap();
    for replica in replicas {
        let pairs = primary.model.log.iter().zip(&replica.model.log);
        let common = pairs.take_while(|(ours, theirs)| ours.term == theirs.term).count();
        if common < replica.model.log.len() {
            roll_back(replica, common);
        }
    }
}

#[test]
fn copies_agree_through_fail_overs() {
    for_seeds(12, |seed| {
        let mut rng = Rng::with_seed(seed);
        let settings = replicated(&mut rng);
        let mut copies = [(); 3].map(|()| Subject::create(settings.clone()));
        for term in 2..200 {
            let (one, replica) = (rng.usize(..3), rng.usize(1..3));
            match rng.u8(..20) {
                0..6 => copies[0].step(&mut rng).unwrap(),
                6..12 => {
                    let [primary, replica] = copies.get_disjoint_mut([0, replica]).unwrap();
                    assert!(ship(primary, replica, &mut rng));
                }
                12..15 => copies[one].maintain(&mut rng).unwrap(),
                15 | 16 => {
                    let synced =
                        copies.iter().map(|copy| copy.shard().checkpoints().unwrap().synced);
                    let global = synced.min().unwrap();
                    copies[one].shard().set_checkpoints(global, global).unwrap();
                    assert_eq!(copies[one].shard().checkpoints().unwrap().global, global);
                }
                17 => copies[replica] = rebuild(&copies[0]),
                _ => {
                    copies[one].cut_power(&mut rng);
                    copies[one].open().unwrap();
                    copies.swap(0, rng.usize(..3));
                    promote(&mut copies, term);
                }
            }
            copies[one].compare_gets().unwrap();
        }
        let (primary, replicas) = copies.split_first_mut().unwrap();
        for replica in replicas {
            while last(replica) < last(primary) {
                assert!(ship(primary, replica, &mut rng));
            }
            replica.verify();
        }
        primary.verify();
    });
}

#[test]
fn a_roll_back_is_atomic() {
    for_seeds(4, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut copy = Subject::create(replicated(&mut rng));
        let mut ends = Vec::new();
        for _ in 0..3 {
            (0..8).for_each(|_| copy.step(&mut rng).unwrap());
            copy.shard().flush().unwrap();
            ends.push(last(&copy));
            copy.shard().set_checkpoints(ends[0], ends[0]).unwrap();
        }
        copy.kill();
        let point = rng.i64(ends[0]..=ends[1]);
        for fault in (0..).map(Fault::Death) {
            let (_trying, mut copy) = (Trying(format!("{fault:?}")), copy.duplicate());
            copy.disk.set_fault(Some(fault));
            let is_done = Shard::roll_back(copy.disk.directory(), point).is_ok();
            copy.durable = (point + 1) as usize;
            copy.cut_power(&mut rng);
            copy.open().unwrap();
            assert!(last(&copy) == point || (last(&copy) == ends[2] && !is_done));
            copy.verify();
            if is_done {
                break;
            }
        }
    });
}

fn with_writes(settings: Settings, rng: &mut Rng) -> Subject {
    let mut copy = Subject::create(settings);
    for _ in 0..4 {
        (0..4).for_each(|_| copy.bulk(rng).unwrap());
        copy.shard().flush().unwrap();
    }
    copy
}

#[test]
fn history_is_kept_as_far_as_it_is_asked_for_and_fits() {
    let settings = Settings { replicated: true, ..Settings::default() };
    let copy = with_writes(settings.clone(), &mut Rng::with_seed(0));
    let (shard, end) = (copy.shard(), last(&copy));
    let holds = |after| shard.read_log(after, 1).unwrap().is_some();
    let count = |kind| copy.disk.files().keys().filter(|name| name.ends_with(kind)).count();
    assert_eq!(count(".commit"), 5);

    shard.set_checkpoints(end, end / 2).unwrap();
    shard.flush().unwrap();
    assert!(holds(end / 2) && holds(end) && !holds(-1) && !holds(end + 1));
    assert_eq!(count(".commit"), 1);
    assert_eq!(shard.stats().unwrap().uncommitted.operations, 0);

    shard.set_settings(Settings { retention_size: 0, ..settings });
    shard.flush().unwrap();
    assert!(holds(end) && !holds(end - 1));
    assert_eq!(count(".translog"), 1);
    assert_eq!(count(".segment"), shard.segments().unwrap().len());
}

#[test]
fn what_does_not_fit_a_history_is_refused_and_changes_nothing() {
    let mut rng = Rng::with_seed(0);
    let settings = Settings { replicated: true, ..Settings::default() };
    let primary = with_writes(settings.clone(), &mut rng);
    let read = |after| primary.shard().read_log(after, usize::MAX).unwrap().unwrap().records;
    let mut other = Subject::create(settings);
    let refusal =
        |copy: &Subject, records: &[u8]| copy.shard().append(records).unwrap_err().to_string();
    assert!(refusal(&other, &read(0)).contains("expects operation 0"));
    assert!(refusal(&other, &read(-1)[..20]).contains("cut short"));

    other.shard().set_term(3).unwrap();
    other.model.term = 3;
    other.bulk(&mut rng).unwrap();
    assert!(refusal(&other, &read(-1)).contains("from another term"));
    assert!(refusal(&other, &read(last(&other))).contains("in term 3 or later"));
    assert!(other.shard().set_term(2).is_err());

    other.shard().set_checkpoints(i64::MAX, -1).unwrap();
    assert_eq!(other.shard().checkpoints().unwrap().global, last(&other));
    other.shard().close(true).unwrap();
    let error = Shard::roll_back(other.disk.directory(), last(&other) - 1).unwrap_err();
    assert!(error.to_string().contains("global checkpoint"), "{error}");
    other.open().unwrap();
    other.verify();
}

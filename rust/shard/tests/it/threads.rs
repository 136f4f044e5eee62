//! Writers, readers and background work at once, until the power fails.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};
use shoal_shard::{
    Action, Condition, Durability, Error, Operation, Result, Runtime, Settings, Shard, Stamp,
};

use crate::disk::{Disk, Fault};
use crate::for_seeds;
use crate::subject::{MAPPING, random_settings};

const COUNTERS: [&str; 3] = ["a", "b", "c"];
const WRITERS: u64 = 4;

fn read(shard: &Shard, id: &str) -> Result<(u64, Stamp)> {
    let document = shard.get(id, true)?.expect("a counter is never absent");
    let source: Value = serde_json::from_slice(&document.source).unwrap();
    Ok((source["n"].as_u64().unwrap(), document.stamp))
}

fn write(shard: &Shard, action: Action, id: &str, body: Value, condition: Condition) -> Result<()> {
    let body = body.to_string();
    shard.write(Operation { action, id, routing: None, body: body.as_bytes(), condition }).map(drop)
}

fn increment(shard: &Shard, id: &str) -> Result<()> {
    loop {
        let (count, Stamp { seq_no, primary_term, .. }) = read(shard, id)?;
        let (body, condition) =
            (json!({"doc": {"n": count + 1}}), Condition::Unchanged { seq_no, primary_term });
        match write(shard, Action::Update, id, body, condition) {
            Err(Error::Conflict { .. }) => {}
            result => return result,
        }
    }
}

#[test]
fn no_increment_is_lost_and_no_update_is_seen_half_done() {
    let runtime = Runtime::new(Some(2), Some(64 << 10)).unwrap();
    for_seeds(10, |seed| {
        let (mut rng, disk) = (Rng::with_seed(seed), Disk::default());
        let often = Some(Duration::from_millis(5));
        let settings = Settings {
            durability: Durability::Request,
            refresh_interval: often,
            flush_threshold_age: often,
            ..random_settings(&mut rng)
        };
        let shard = Shard::create(&runtime, disk.directory(), MAPPING.clone(), settings.clone(), 1)
            .unwrap();
        for id in COUNTERS {
            write(&shard, Action::Create, id, json!({"n": 0}), Condition::None).unwrap();
        }
        shard.refresh().unwrap();
        disk.set_fault(Some(Fault::Death(rng.usize(100..3000))));

        let acknowledged = AtomicU64::new(0);
        thread::scope(|scope| {
            for mut rng in (0..WRITERS).map(|_| rng.fork()) {
                let (shard, acknowledged) = (&shard, &acknowledged);
                scope.spawn(move || {
                    while increment(shard, COUNTERS[rng.usize(..3)]).is_ok() {
                        acknowledged.fetch_add(1, SeqCst);
                        let visible: u32 =
                            shard.snapshot().iter().map(|reader| reader.num_docs()).sum();
                        assert_eq!(visible as usize, COUNTERS.len());
                        let _ = match rng.u8(..40) {
                            0 => shard.flush(),
                            1 => shard.force_merge(Some(1), false),
                            2..6 => shard.refresh(),
                            _ => Ok(()),
                        };
                    }
                });
            }
        });
        drop(shard);

        // A job that was under way may still let go of a file.
        let disk = disk.duplicate();
        disk.cut_power(&mut rng);
        disk.set_fault(None);
        let shard = Shard::open(&runtime, disk.directory(), MAPPING.clone(), settings, 1).unwrap();
        let total: u64 = COUNTERS.iter().map(|id| read(&shard, id).unwrap().0).sum();
        let acknowledged = acknowledged.into_inner();
        assert!(
            (acknowledged..=acknowledged + WRITERS).contains(&total),
            "{total} of {acknowledged}"
        );
        assert!(shard.check().unwrap().is_empty());
    });
}

#[test]
fn writers_wait_while_merges_are_far_behind() {
    const SEGMENTS: u64 = 100;
    let (runtime, disk) = (Runtime::new(Some(2), None).unwrap(), Disk::default());
    let shard =
        Shard::create(&runtime, disk.directory(), MAPPING.clone(), Settings::default(), 1).unwrap();
    let (stalled, written) = (disk.stall_merges(), AtomicU64::new(0));
    let before_merging = thread::scope(|scope| {
        scope.spawn(|| {
            for n in 0..SEGMENTS {
                let id = n.to_string();
                write(&shard, Action::Create, &id, json!({"n": n}), Condition::None).unwrap();
                shard.refresh().unwrap();
                written.fetch_add(1, SeqCst);
            }
        });
        let mut seen = 0;
        while seen < 30 || seen != written.load(SeqCst) {
            seen = written.load(SeqCst);
            thread::sleep(Duration::from_millis(100));
        }
        drop(stalled);
        seen
    });
    assert!(before_merging < SEGMENTS / 2, "{before_merging} segments piled up");
    let visible: u32 = shard.snapshot().iter().map(|reader| reader.num_docs()).sum();
    assert_eq!(u64::from(visible), SEGMENTS);
}

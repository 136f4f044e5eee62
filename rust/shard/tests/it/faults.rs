//! Random work against the model, with a fault at each call to the disk in turn.

use fastrand::Rng;
use shoal_base::ApiError;
use shoal_shard::{Action, Batch, Directory, Durability, Operation, Runtime, Settings, Shard};

use crate::disk::{Disk, Fault};
use crate::subject::{MAPPING, Step, Subject, random_settings};
use crate::{Trying, for_seeds};

const STEPS: usize = 14;

/// With an odd seed, the translog is closed after each use.
fn start(seed: u64) -> (Subject, Rng) {
    let mut rng = Rng::with_seed(seed);
    let subject = Subject::create(random_settings(&mut rng));
    subject.runtime.limit_open_translogs(seed.is_multiple_of(2).into());
    (subject, rng)
}

fn work(subject: &mut Subject, rng: &mut Rng, steps: usize) -> Step {
    (0..steps).try_for_each(|_| subject.step(rng))
}

/// Runs `test` for each call that `calls` counts when nothing goes wrong.
fn for_each_call(calls: usize, fault: fn(usize) -> Fault, mut test: impl FnMut(Fault)) {
    assert!(calls > 0);
    for fault in (0..calls).map(fault) {
        let _trying = Trying(format!("{fault:?}"));
        test(fault);
    }
}

fn work_with_each(seed: u64, fault: fn(usize) -> Fault, then: impl Fn(Subject, Rng, Step)) {
    let run = |fault| {
        let (mut subject, mut rng) = start(seed);
        subject.disk.set_fault(fault);
        let step = work(&mut subject, &mut rng, STEPS);
        (subject, step)
    };
    let mut rng = Rng::with_seed(seed);
    for_each_call(run(None).0.disk.calls(), fault, |fault| {
        let (subject, step) = run(Some(fault));
        then(subject, rng.fork(), step);
    });
}

/// What a recovery found, and what was written after it, must both outlast another power cut.
fn recover_twice(mut subject: Subject, mut rng: Rng) {
    subject.open().unwrap();
    subject.compare_gets().unwrap();
    work(&mut subject, &mut rng, 2).unwrap();
    subject.cut_power(&mut rng);
    subject.open().unwrap();
    subject.verify();
}

#[test]
fn random_work_agrees_with_the_model() {
    for_seeds(12, |seed| {
        let (mut subject, mut rng) = start(seed);
        for _ in 0..150 {
            subject.step(&mut rng).unwrap();
            subject.compare_gets().unwrap();
            match rng.u8(..40) {
                0 => subject.kill(),
                1 => subject.cut_power(&mut rng),
                2 => subject.shard().close(rng.bool()).unwrap(),
                3..6 => {
                    subject.verify();
                    continue;
                }
                _ => continue,
            }
            subject.model.term += rng.u64(..2);
            subject.open().unwrap();
        }
        subject.verify();
    });
}

#[test]
fn acknowledged_writes_survive_a_power_cut_at_any_call() {
    for_seeds(5, |seed| {
        work_with_each(seed, Fault::Death, |mut subject, mut rng, _| {
            subject.cut_power(&mut rng);
            recover_twice(subject, rng);
        });
    });
}

#[test]
fn acknowledged_writes_survive_a_kill_at_any_call() {
    for_seeds(3, |seed| {
        work_with_each(seed, Fault::Death, |mut subject, rng, _| {
            subject.kill();
            recover_twice(subject, rng);
        });
    });
}

#[test]
fn any_call_may_fail() {
    for_seeds(5, |seed| {
        work_with_each(seed, Fault::Error, |mut subject, mut rng, step| {
            if step.is_err() {
                assert!(subject.shard().failure().is_some());
                assert_eq!(subject.shard().flush().unwrap_err().status(), 503);
            }
            subject.disk.set_fault(None);
            subject.shard().close(true).unwrap();
            if rng.bool() {
                subject.cut_power(&mut rng);
            }
            recover_twice(subject, rng);
        });
    });
}

/// Writes one document, and gives the kind of the error, if any.
fn put(shard: &Shard, in_bulk: bool) -> Option<String> {
    if !in_bulk {
        let (action, condition) = (Action::Index, Default::default());
        let operation = Operation { action, id: "1", routing: None, body: b"{}", condition };
        return shard.write(operation).err().map(|error| error.kind().into());
    }
    let mut batch = Batch::from_bulk("{\"index\":{\"_id\":\"1\"}}\n{}\n".to_owned()).unwrap();
    Runtime::inline(64 << 10).write(&mut batch, &[(shard, &[0])], true);
    batch.failures().next().map(|(_, refusal)| refusal.kind.clone())
}

#[test]
fn a_failed_write_that_may_be_kept_says_so() {
    for in_bulk in [false, true] {
        let undisturbed = Subject::create(Settings::default());
        undisturbed.disk.set_fault(None);
        assert_eq!(put(undisturbed.shard(), in_bulk), None);
        let mut unknown = 0;
        for_each_call(undisturbed.disk.calls(), Fault::Error, |fault| {
            let subject = Subject::create(Settings::default());
            subject.disk.set_fault(Some(fault));
            let kind = put(subject.shard(), in_bulk).unwrap();
            let was_applied = subject.shard().max_seq_no().unwrap() == 0;
            assert_eq!(kind == "outcome_unknown_exception", was_applied, "{kind}");
            assert_eq!(put(subject.shard(), in_bulk).unwrap(), "unavailable_shards_exception");
            unknown += usize::from(was_applied);
        });
        assert!(unknown > 0);
    }
}

#[test]
fn closing_an_idle_translog_loses_no_write_and_no_error() {
    let settings = Settings { durability: Durability::Async, ..Settings::default() };
    let open = |runtime: &Runtime, disk: &Disk| {
        Shard::open(runtime, disk.directory(), MAPPING.clone(), settings.clone(), 1).unwrap()
    };
    let run = |fault| {
        let (idle, other) = (Subject::create(settings.clone()), Disk::default());
        let busy =
            Shard::create(&idle.runtime, other.directory(), MAPPING.clone(), settings.clone(), 1);
        let busy = busy.unwrap();
        assert_eq!(put(idle.shard(), false), None);
        assert_eq!((idle.disk.open_files(), other.open_files()), (1, 0));
        idle.disk.set_fault(fault);
        assert_eq!(put(&busy, false), None, "the failure is not this shard's");
        assert_eq!((idle.disk.open_files(), other.open_files()), (0, 1));
        idle
    };
    let mut idle = run(None);
    let calls = idle.disk.calls();
    idle.shard().sync().unwrap();
    idle.cut_power(&mut Rng::with_seed(0));
    assert!(open(&idle.runtime, &idle.disk).get("1", true).unwrap().is_some());

    for_each_call(calls, Fault::Error, |fault| {
        let idle = run(Some(fault));
        assert!(idle.shard().sync().is_err());
        assert_eq!(put(idle.shard(), false).unwrap(), "unavailable_shards_exception");
    });
}

#[test]
fn a_lost_translog_stops_writes_and_its_operations_are_saved() {
    for_seeds(12, |seed| {
        let (mut subject, mut rng) = start(seed);
        // A replicated shard keeps its log for the other copies, which then replace it.
        subject.settings.replicated = false;
        subject.shard().set_settings(subject.settings.clone());
        work(&mut subject, &mut rng, STEPS).unwrap();
        for name in subject.disk.files().keys().filter(|name| name.ends_with(".translog")) {
            subject.disk.remove(name).unwrap();
            if rng.bool() {
                subject.disk.create(name).unwrap().write_at(&vec![0; 2 << 20], 0).unwrap();
            }
        }
        match rng.u8(..3) {
            0 => subject.shard().check_in_place(),
            1 => subject.shard().flush().unwrap(),
            _ => assert!(put(subject.shard(), rng.bool()).is_some()),
        }
        assert!(subject.shard().failure().unwrap().contains(".translog"));
        assert_eq!(put(subject.shard(), rng.bool()).unwrap(), "unavailable_shards_exception");
        subject.durable = subject.acknowledged;
        subject.cut_power(&mut rng);
        recover_twice(subject, rng);
    });
}

#[test]
fn a_read_only_folder_opens_after_any_crash_and_is_left_as_it_was() {
    for_seeds(12, |seed| {
        let (mut subject, mut rng) = start(seed);
        subject.disk.set_fault(Some(Fault::Death(rng.usize(20..400))));
        work(&mut subject, &mut rng, 1000).unwrap_err();
        subject.cut_power(&mut rng);
        let files = subject.disk.files();
        subject.disk.set_read_only();
        subject.open().unwrap();
        subject.verify();
        assert_eq!(put(subject.shard(), rng.bool()).unwrap(), "cluster_block_exception");
        assert_eq!(subject.shard().force_merge(Some(1), false).unwrap_err().status(), 403);
        assert_eq!((subject.shard().failure(), subject.disk.open_files()), (None, 0));

        let copy = Disk::default();
        subject.shard().backup(copy.directory()).unwrap();
        let mut backup = Subject::closed(copy, subject.model.clone(), subject.settings.clone());
        backup.open().unwrap();
        backup.verify();
        subject.shard().close(true).unwrap();
        assert!(subject.disk.files() == files);
    });
}

#[test]
fn a_full_disk_refuses_writes_until_there_is_room() {
    for_seeds(2, |seed| {
        work_with_each(seed, Fault::Full, |mut subject, mut rng, step| {
            assert!(matches!(step, Ok(()) | Err(429)), "{step:?}");
            assert!(matches!(work(&mut subject, &mut rng, 4), Ok(()) | Err(429)));
            subject.compare_gets().unwrap();
            if rng.bool() {
                subject.shard().close(true).unwrap();
                subject.open().unwrap();
                subject.compare_gets().unwrap();
            }
            subject.compare_searches().unwrap();
            subject.disk.set_fault(None);
            work(&mut subject, &mut rng, 3).unwrap();
            subject.compare_searches().unwrap();
            subject.cut_power(&mut rng);
            subject.open().unwrap();
            subject.verify();
        });
    });
}

#[test]
fn recovery_may_itself_be_interrupted_at_any_call() {
    for_seeds(6, |seed| {
        let (mut crashed, mut rng) = start(seed);
        crashed.disk.set_fault(Some(Fault::Death(rng.usize(20..100))));
        work(&mut crashed, &mut rng, 1000).unwrap_err();
        if rng.bool() {
            crashed.cut_power(&mut rng)
        } else {
            crashed.kill()
        }
        let mut undisturbed = crashed.duplicate();
        undisturbed.open().unwrap();
        for fault in [Fault::Death, Fault::Error] {
            for_each_call(undisturbed.disk.calls(), fault, |fault| {
                let mut subject = crashed.duplicate();
                subject.disk.set_fault(Some(fault));
                let _ = subject.open();
                if rng.bool() {
                    subject.cut_power(&mut rng)
                } else {
                    subject.kill()
                }
                recover_twice(subject, rng.fork());
            });
        }
    });
}

#[test]
fn a_backup_is_whole_and_durable_or_does_not_open() {
    for_seeds(4, |seed| {
        let (mut subject, mut rng) = start(seed);
        work(&mut subject, &mut rng, STEPS).unwrap();
        let mut back_up = |fault| {
            let disk = Disk::default();
            disk.set_fault(fault);
            let made = subject.shard().backup(disk.directory());
            let calls = disk.calls();
            let mut backup = Subject::closed(disk, subject.model.clone(), subject.settings.clone());
            backup.cut_power(&mut rng);
            match backup.open() {
                Ok(()) => backup.verify(),
                Err(error) => assert!(made.is_err(), "{error}"),
            }
            calls
        };
        for_each_call(back_up(None), Fault::Death, |fault| _ = back_up(Some(fault)));
        subject.verify();
    });
}

#[test]
fn files_level_off_under_endless_updates() {
    for_seeds(2, |seed| {
        let (mut subject, mut rng) = start(seed);
        subject.shard().set_settings(Settings { replicated: false, ..subject.settings.clone() });
        for _ in 0..10 {
            work(&mut subject, &mut rng, 50).unwrap();
            subject.shard().refresh().unwrap();
            subject.shard().flush().unwrap();
            let segments = subject.shard().segments().unwrap().len();
            let files = subject.disk.files().into_keys().collect::<Vec<_>>();
            assert!(segments <= 4 && files.len() <= 2 * segments + 2, "{files:?}");
        }
    });
}

use std::alloc::System;
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use rayon::ThreadPoolBuilder;
use shoal_base::Pool;
use shoal_base::cancel::{Stop, Token, check, if_room, run, until};
use shoal_base::memory::{CountingAllocator, Reservation};

#[global_allocator]
static ALLOCATOR: CountingAllocator<System> = CountingAllocator(System);

fn spin() {
    loop {
        check();
    }
}

fn stop(kind: &str) -> Stop {
    Stop { kind: kind.into(), status: 400, reason: String::new() }
}

fn plain<T>(work: impl FnOnce() -> T) -> Result<T, Stop> {
    run(None, &Reservation::default(), || Ok(()), work)
}

fn in_millis(millis: u64) -> Option<Instant> {
    Some(Instant::now() + Duration::from_millis(millis))
}

#[test]
fn a_token_stops_the_caller_and_its_helpers() {
    let threads = Arc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let (token, all) = (Arc::new(Token::default()), Barrier::new(3));
    let work = |_| {
        if all.wait().is_leader() {
            token.cancel(stop("cancelled"));
        }
        spin();
    };
    let memory = &Reservation::default();
    let outcome =
        run(Some(token.clone()), memory, || Ok(()), || Pool::new(&threads).map(0..3, work));
    assert_eq!(outcome.unwrap_err().kind, "cancelled");
}

#[test]
fn a_caller_that_waits_for_a_helper_still_polls() {
    let (threads, both) =
        (Arc::new(ThreadPoolBuilder::new().num_threads(2).build().unwrap()), Barrier::new(2));
    let work = |_| {
        both.wait();
        rayon::current_thread_index().into_iter().for_each(|_| spin());
    };
    let interrupt = || Err(stop("interrupted"));
    let outcome =
        run(None, &Reservation::default(), interrupt, || Pool::new(&threads).map(0..2, work));
    assert_eq!(outcome.unwrap_err().kind, "interrupted");
}

#[test]
fn the_sooner_of_two_deadlines_ends_its_own_work() {
    let inner_first = plain(|| until(in_millis(600_000), || until(in_millis(1), spin)));
    assert_eq!(inner_first.unwrap(), Some(None));
    for inner in [None, in_millis(600_000)] {
        assert_eq!(plain(|| until(in_millis(1), || until(inner, spin))).unwrap(), None);
    }
}

#[test]
fn what_is_freed_is_not_charged() {
    let memory = Reservation::default();
    let work = || {
        let kept = vec![0u8; 3 << 20];
        for _ in 0..3000 {
            let _passing = std::hint::black_box(vec![0u8; 1 << 20]);
            check();
        }
        kept
    };
    let _kept = run(None, &memory, || Ok(()), work).unwrap();
    assert_eq!((memory.bytes() + (1 << 19)) >> 20, 3);
}

#[test]
fn optional_work_that_outgrows_its_room_ends_alone() {
    let allocate = |bytes: usize| {
        let _held = std::hint::black_box(vec![0u8; bytes]);
        check();
    };
    let outcomes = plain(|| {
        let outcomes = [1 << 20, 8 << 20].map(|bytes| if_room(4 << 20, || allocate(bytes)));
        allocate(8 << 20);
        (outcomes, if_room(usize::MAX, || allocate(shoal_base::memory::limit())))
    });
    assert_eq!(outcomes.unwrap(), ([Some(()), None], None));
}

#[test]
fn one_request_cannot_take_the_whole_budget() {
    let outcome = plain(|| {
        let _large = std::hint::black_box(vec![0u8; shoal_base::memory::limit()]);
        check();
    });
    assert_eq!(outcome.unwrap_err().status, 429);
}

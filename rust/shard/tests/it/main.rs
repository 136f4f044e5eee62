//! Every test here is seeded. A failure prints its seed, and `SHOAL_SEED=N` replays it.
//! `SHOAL_SEEDS=N` tries that many seeds in place of the usual few.

mod batches;
mod damage;
mod disk;
mod faults;
mod folders;
mod model;
mod replication;
mod subject;
mod threads;

/// Says what was being tried, if it is dropped by a failure.
struct Trying(String);

impl Drop for Trying {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed with {}", self.0);
        }
    }
}

fn for_seeds(usual: u64, test: impl Fn(u64)) {
    let number = |name| std::env::var(name).ok().map(|value| value.parse().unwrap());
    let all = || 0..number("SHOAL_SEEDS").unwrap_or(usual);
    for seed in number("SHOAL_SEED").map_or_else(all, |seed| seed..seed + 1) {
        let _trying = Trying(format!("SHOAL_SEED={seed}"));
        test(seed);
    }
}

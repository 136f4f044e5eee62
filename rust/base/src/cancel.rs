//! Stopping a read: when it is cancelled, runs out of time, or outgrows the memory budget.
//!
//! Every loop that can run or allocate for long calls [`check`]. A stop unwinds the stack up to
//! [`run`], as in rust-analyzer's salsa. So loops need no error path, and no half-finished result
//! can reach a cache or an answer. In return, code that calls `check` must not leave shared state
//! half changed around the call.
//!
//! Outside `run`, `check` does nothing. Writes and merges share code with reads, and never stop.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::memory::{self, Reservation};
pub use crate::stop::Stop;

/// The clock is read at one in this many checks.
const STRIDE: u32 = 16;
/// [`check_for`] passes over a step of fewer items than this.
const FEW_ITEMS: usize = 8;
/// This many items of a step count as one more check.
const ITEMS_PER_CHECK: usize = 256;
/// The time between two calls of a [`Poll`].
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(30);

/// What any thread can cancel a request by. One request may make many calls of [`run`].
#[derive(Default)]
pub struct Token {
    stop: OnceLock<Stop>,
    deadline: Option<Instant>,
}

impl Token {
    pub fn new(deadline: Option<Instant>) -> Self {
        Self { stop: OnceLock::new(), deadline }
    }

    /// Returns whether this was the first cancellation, whose reason is the one reported.
    pub fn cancel(&self, stop: Stop) -> bool {
        self.stop.set(stop).is_ok()
    }

    pub fn cancellation(&self) -> Option<&Stop> {
        self.stop.get()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub fn check(&self) -> Result<(), Stop> {
        match self.stop.get() {
            Some(stop) => Err(stop.clone()),
            None if has_passed(self.deadline) => Err(Stop::timed_out()),
            None => Ok(()),
        }
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Looks for a reason to stop that only the calling thread can see, such as Ctrl-C.
pub type Poll = fn() -> Result<(), Stop>;

/// What the threads of one call of [`run`] share.
struct Call {
    token: Option<Arc<Token>>,
    memory: Reservation,
    /// A stop that one of the threads has met, which ends the others too.
    stop: OnceLock<Stop>,
}

/// A thread's part in a call.
#[derive(Clone)]
pub(crate) struct Context {
    call: Arc<Call>,
    /// The deadline of the innermost [`until`].
    deadline: Option<Instant>,
    /// The most that the request may hold, within [`if_room`].
    ceiling: Option<usize>,
    /// The poll, with the time of its next call once the first check has set that.
    poll: Option<(Poll, Option<Instant>)>,
}

/// The payload that unwinds to [`until`].
struct Expired;

/// The payload that unwinds to [`if_room`].
struct Outgrown;

thread_local! {
    static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) };
    static COUNTDOWN: Cell<u32> = const { Cell::new(0) };
}

/// Runs `work` so that it can be stopped, and charges what it leaves allocated to `memory`.
pub fn run<T>(
    token: Option<Arc<Token>>,
    memory: &Reservation,
    poll: Poll,
    work: impl FnOnce() -> T,
) -> Result<T, Stop> {
    token.as_deref().map_or(Ok(()), Token::check)?;
    let call = Arc::new(Call { token, memory: memory.clone(), stop: OnceLock::new() });
    let context = Context { call, deadline: None, ceiling: None, poll: Some((poll, None)) };
    catch_unwind(AssertUnwindSafe(|| within(Some(context), work)))
        .map_err(|payload| *payload.downcast().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Runs `work`, or gives `None` if it is still at it at `deadline`. The request then goes on.
pub fn until<T>(deadline: Option<Instant>, work: impl FnOnce() -> T) -> Option<T> {
    let outer = CONTEXT.with_borrow_mut(|context| {
        let current = &mut context.as_mut()?.deadline;
        let is_sooner = deadline.is_some() && current.is_none_or(|outer| deadline < Some(outer));
        is_sooner.then(|| std::mem::replace(current, deadline))
    });
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Some(outer) = outer {
        CONTEXT.with_borrow_mut(|context| context.iter_mut().for_each(|own| own.deadline = outer));
    }
    match outcome {
        Ok(done) => Some(done),
        Err(payload) if outer.is_some() && payload.is::<Expired>() => None,
        Err(payload) => resume_unwind(payload),
    }
}

/// Runs `work` that the request can do without. It gives `None` if the request grows by more than
/// `bytes` meanwhile, or the budget has no room. The request then goes on.
pub fn if_room<T>(bytes: usize, work: impl FnOnce() -> T) -> Option<T> {
    let outer = CONTEXT.with_borrow_mut(|context| {
        let context = context.as_mut()?;
        Some(context.ceiling.replace(context.call.memory.bytes().saturating_add(bytes)))
    });
    let outcome = catch_unwind(AssertUnwindSafe(work));
    if let Some(outer) = outer {
        CONTEXT.with_borrow_mut(|context| context.iter_mut().for_each(|own| own.ceiling = outer));
    }
    match outcome {
        Ok(done) => Some(done),
        Err(payload) if payload.is::<Outgrown>() => None,
        Err(payload) => resume_unwind(payload),
    }
}

/// Unwinds if the work is to stop. It costs about three nanoseconds, and should be called at least
/// once a millisecond and after each megabyte allocated.
#[inline]
pub fn check() {
    let left = COUNTDOWN.get();
    if left == 0 || memory::is_step_due() {
        check_now();
    } else {
        COUNTDOWN.set(left - 1);
    }
}

/// [`check`] for the hottest loops: it acts at one in 16 values of `step`.
#[inline]
pub fn check_at(step: usize) {
    if step % 16 == 15 {
        check();
    }
}

/// [`check`] for a step whose length depends on its input: one over `items` values or bytes. A long
/// step counts as many checks. A step over a few is left to the check of the loop around it, so
/// that ordinary documents pay one comparison.
#[inline]
pub fn check_for(items: usize) {
    if items >= FEW_ITEMS {
        let weight = (items / ITEMS_PER_CHECK).min(STRIDE as usize) as u32;
        COUNTDOWN.set(COUNTDOWN.get().saturating_sub(weight));
        check();
    }
}

/// Unwinds unless the budget has room for `bytes`, which are about to be allocated at one go.
pub fn check_room(bytes: usize) {
    let Some(Context { call, ceiling, .. }) = CONTEXT.with_borrow(Clone::clone) else { return };
    if ceiling.is_some_and(|ceiling| call.memory.bytes().saturating_add(bytes) > ceiling) {
        resume_unwind(Box::new(Outgrown));
    }
    match call.memory.add(bytes) {
        Ok(()) => call.memory.release(bytes),
        Err(_) if ceiling.is_some() => resume_unwind(Box::new(Outgrown)),
        Err(stop) => call.unwind(stop),
    }
}

#[cold]
pub(crate) fn check_now() {
    COUNTDOWN.set(STRIDE - 1);
    // The context is taken out, since a poll may run code that writes, which must not be stopped.
    let Some(mut context) = CONTEXT.take() else { return memory::restart_count() };
    let (outcome, deadline) = (context.look(), context.deadline);
    let has_outgrown = matches!(outcome, Ok(false));
    let stopped = outcome.err().map(|stop| (context.call.clone(), stop));
    CONTEXT.set(Some(context));
    if let Some((call, stop)) = stopped {
        call.unwind(stop);
    }
    if has_passed(deadline) {
        resume_unwind(Box::new(Expired));
    }
    if has_outgrown {
        resume_unwind(Box::new(Outgrown));
    }
}

impl Call {
    fn unwind(&self, stop: Stop) -> ! {
        resume_unwind(Box::new(self.stop.get_or_init(|| stop).clone()))
    }
}

impl Context {
    /// The context in which other threads help this one, if it is within [`run`].
    pub fn for_helpers() -> Option<Self> {
        CONTEXT.with_borrow(|context| Some(Self { poll: None, ..context.clone()? }))
    }

    /// Gives a reason to stop, or else whether the request is within any `ceiling`.
    fn look(&mut self) -> Result<bool, Stop> {
        self.call.stop.get().cloned().map_or(Ok(()), Err)?;
        self.call.token.as_deref().map_or(Ok(()), Token::check)?;
        let fits = match (self.call.memory.settle(), self.ceiling) {
            (settled, Some(ceiling)) => settled.is_ok() && self.call.memory.bytes() <= ceiling,
            (settled, None) => settled.map(|()| true)?,
        };
        let Some((poll, due)) = &mut self.poll else { return Ok(fits) };
        let now = Instant::now();
        if now >= *due.get_or_insert(now + POLL_INTERVAL) {
            poll()?;
            *due = Some(Instant::now() + POLL_INTERVAL);
        }
        Ok(fits)
    }
}

/// Runs `work` in `context`, and then puts back the thread's own.
pub(crate) fn within<T>(context: Option<Context>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Context>);

    impl Drop for Restore {
        fn drop(&mut self) {
            if let Some(context) = CONTEXT.replace(self.0.take()) {
                // The work is over, so a refusal would free nothing.
                let _ = context.call.memory.settle();
            }
        }
    }

    memory::restart_count();
    COUNTDOWN.set(STRIDE - 1);
    let _restore = Restore(CONTEXT.replace(context));
    work()
}

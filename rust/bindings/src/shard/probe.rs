//! Answering liveness probes on a thread that never needs the GIL.

use std::os::fd::{BorrowedFd, RawFd};
use std::os::unix::net::UnixListener;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pyo3::prelude::*;
use shoal_base::locks::Mutex;

use super::owned::Owned;
use crate::errors::detached;

/// A prober has waited a second already, so it loses nothing by this pause.
const PAUSE: Duration = Duration::from_millis(400);

/// Dropping the sender ends the thread.
type Running = (mpsc::Sender<()>, JoinHandle<()>);

#[pyclass(module = "shoal._core.shard", frozen)]
pub struct ProbeResponder(Owned<Mutex<Option<Running>>>);

#[pymethods]
impl ProbeResponder {
    #[new]
    fn new(descriptor: RawFd) -> PyResult<Self> {
        // SAFETY: the caller keeps the socket open during the call.
        let socket = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()?;
        let listener = UnixListener::from(socket);
        listener.set_nonblocking(true)?;
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("shoal-probe".into()).spawn(move || {
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                while listener.accept().is_ok() {}
            }
        })?;
        Ok(Self(Owned::new(Mutex::new(Some((stop, thread))))))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || {
            if let Some((stop, thread)) = self.0.get()?.lock().take() {
                drop(stop);
                // The panic hook has reported any panic of the thread's.
                let _ = thread.join();
            }
            Ok(())
        })
    }
}

//! The translog's file: checking that it is still in its place, and closing it while it is idle.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::guards::WriterGuard;
use super::{Core, Shard, Writer};
use crate::runtime::PoolKind;
use crate::{Error, Result};

impl Shard {
    /// Gives the copy a [`failure`](Self::failure) if its translog, or a folder above that, was
    /// removed or replaced. It never waits for a write, since each write makes the same check.
    pub fn check_in_place(&self) {
        let core = &self.0;
        let writer = core.writer.try_lock().and_then(WriterGuard::new);
        if let Some(writer) = writer.filter(|_| core.ensure_writable().is_ok())
            && !core.folder.is_read_only()
        {
            // The error has become the copy's failure.
            let _ = core.if_in_place(writer);
        }
    }
}

impl Core {
    /// Takes the write lock, with the translog in its place and open.
    pub(super) fn writer_for_logging(self: &Arc<Self>) -> Result<WriterGuard<'_>> {
        let writer = self.writer()?;
        self.ensure_writable()?;
        let mut writer = self.if_in_place(writer)?;
        writer.translog.open_file().inspect_err(|error| self.note_failure(error))?;
        Ok(writer)
    }

    /// Lets go of the write lock, and counts the translog among those that are open if it is.
    pub(super) fn release(self: &Arc<Self>, writer: WriterGuard) {
        let is_open = writer.translog.has_open_file();
        drop(writer);
        if is_open {
            self.runtime.open_translogs.note_use(self);
        }
    }

    /// An error of the sync fails the copy, so its own writers learn of it, and not the caller.
    pub fn close_translog(&self) {
        // This does most of the syncing without keeping writers waiting.
        let _ = self.sync();
        if let Ok(mut writer) = self.writer() {
            let _ = writer.translog.close_file().inspect_err(|error| self.note_failure(error));
            self.usage.queued.store(false, SeqCst);
        }
    }

    /// Whether the translog is lost, after which the copy takes no writes.
    pub(super) fn has_lost_translog(&self, writer: &Writer) -> Result<bool> {
        let is_lost =
            !writer.translog.is_in_place().inspect_err(|error| self.note_failure(error))?;
        if is_lost {
            let (path, fate) = (writer.translog.path(), "was deleted or moved while open");
            self.lost_translog.get_or_init(|| {
                format!("{path} or a folder above it {fate}, or another program has changed it")
            });
        }
        Ok(is_lost)
    }

    pub(super) fn ensure_translog_not_lost(&self) -> Result<()> {
        self.lost_translog.get().map_or(Ok(()), |reason| Err(Error::Failed(reason.clone())))
    }

    fn if_in_place<'a>(self: &Arc<Self>, writer: WriterGuard<'a>) -> Result<WriterGuard<'a>> {
        if !self.has_lost_translog(&writer)? {
            return Ok(writer);
        }
        drop(writer);
        // What the translog held is still in memory, so a flush saves it if the folder is there.
        if !self.recovering.load(SeqCst) {
            self.in_background(PoolKind::Disk, Self::flush);
        }
        Err(self.ensure_translog_not_lost().expect_err("the loss has been noted"))
    }
}

//! Turning buffers into segments, and showing those to searches.
//!
//! Sealed buffers are inverted side by side, by the pool or by whoever needs one done, and are
//! published strictly in order.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use shoal_base::locks::Mutex;
use shoal_index::{Inverter, SegmentBuilder};

use super::{Buffers, Core, Shard};
use crate::buffer::Buffer;
use crate::ids::random_id;
use crate::runtime::PoolKind;
use crate::segments::{OpenSegment, Segments};
use crate::{Error, Result};

pub(super) struct Sealed {
    pub buffer: Buffer,
    /// The sequence number after the buffer's last operation.
    next_seq_no: u64,
    /// Held while it is being inverted.
    progress: Mutex<Progress>,
}

enum Progress {
    Waiting,
    Inverted(OpenSegment),
    Published,
}

/// How far refreshes have come. Each field is one past a sequence number.
#[derive(Default)]
pub(super) struct Publishing {
    /// What searches see.
    pub searchable: u64,
    /// What a refresh has asked that they see.
    wanted: u64,
}

impl Buffers {
    pub(super) fn seal(&mut self) -> Option<Arc<Sealed>> {
        if self.active.is_empty() {
            return None;
        }
        let (buffer, progress) = (std::mem::take(&mut self.active), Mutex::new(Progress::Waiting));
        self.sealed.push_back(Arc::new(Sealed { buffer, next_seq_no: self.next_seq_no, progress }));
        self.sealed.back().cloned()
    }
}

impl Shard {
    /// Lets searches see every write so far. It does not sync.
    pub fn refresh(&self) -> Result<()> {
        self.0.refresh()
    }

    /// The sequence number of the last write, or -1.
    pub fn max_seq_no(&self) -> Result<i64> {
        Ok(self.0.writer()?.buffers.next_seq_no as i64 - 1)
    }

    /// Waits until searches see the writes up to `seq_no`. False if the time runs out first.
    pub fn wait_for_refresh(&self, seq_no: i64, timeout: Duration) -> Result<bool> {
        let (started, mut state) = (Instant::now(), self.0.publishing.lock());
        while state.searchable as i64 <= seq_no {
            self.0.ensure_writable()?;
            let Some(left) = timeout.checked_sub(started.elapsed()) else { return Ok(false) };
            state = self.0.refreshed.wait_for(state, left);
        }
        Ok(true)
    }
}

impl Core {
    pub(super) fn report_memory(&self, buffers: &Buffers) {
        let sealed = buffers.sealed.iter().map(|sealed| sealed.buffer.size()).sum();
        self.memory.set(&self.runtime, sealed, buffers.active.size());
    }

    /// Seals the buffer, and gives all that are sealed.
    pub(super) fn seal_all(&self, buffers: &mut Buffers) -> Vec<Arc<Sealed>> {
        buffers.seal();
        self.report_memory(buffers);
        buffers.sealed.iter().cloned().collect()
    }

    pub(super) fn refresh(self: &Arc<Self>) -> Result<()> {
        let started = Instant::now();
        let sealed = self.begin_refresh()?;
        self.invert_all(&sealed)?;
        self.counters.refreshes.add(1, started.elapsed());
        Ok(())
    }

    /// Starts a refresh that the pool completes, if there is anything new.
    pub(super) fn refresh_soon(self: &Arc<Self>) -> Result<()> {
        let searchable = self.publishing.lock().searchable;
        if searchable < self.writer()?.buffers.next_seq_no {
            self.invert_in_background(self.begin_refresh()?);
            self.counters.refreshes.add(1, Duration::ZERO);
        }
        Ok(())
    }

    fn begin_refresh(&self) -> Result<Vec<Arc<Sealed>>> {
        let mut state = self.publishing.lock();
        let mut writer = self.writer()?;
        state.wanted = writer.buffers.next_seq_no;
        let sealed = self.seal_all(&mut writer.buffers);
        drop(writer);
        self.show_to_searches(&mut state, &self.segments.load());
        Ok(sealed)
    }

    pub fn invert_soon(self: &Arc<Self>) {
        let sealed = self.writer().map(|mut writer| self.seal_all(&mut writer.buffers).pop());
        self.invert_in_background(sealed.ok().flatten());
    }

    pub(super) fn invert_in_background(
        self: &Arc<Self>,
        sealed: impl IntoIterator<Item = Arc<Sealed>>,
    ) {
        for sealed in sealed {
            // A weak reference keeps a queued job from holding a buffer that is inverted already.
            let sealed = Arc::downgrade(&{ sealed });
            self.in_background(PoolKind::Compute, move |shard| match sealed.upgrade() {
                Some(sealed) => shard.try_invert(&sealed).map(drop),
                None => Ok(()),
            });
        }
    }

    /// Inverts one buffer or waits for one, so that the shard soon holds less memory.
    pub fn free_memory(self: &Arc<Self>) -> Result<()> {
        let mut writer = self.writer()?;
        let sealed = match writer.buffers.sealed.is_empty() {
            true => self.seal_all(&mut writer.buffers),
            false => writer.buffers.sealed.iter().take(1).cloned().collect(),
        };
        drop(writer);
        self.invert_all(&sealed)
    }

    /// Returns once these, which start with the oldest, are published.
    pub(super) fn invert_all(self: &Arc<Self>, sealed: &[Arc<Sealed>]) -> Result<()> {
        // Buffers that no other thread has taken up come first.
        sealed.iter().try_for_each(|sealed| self.try_invert(sealed))?;
        sealed.iter().try_for_each(|sealed| {
            self.work(|| self.invert(sealed, &mut sealed.progress.lock()))?;
            self.publish()
        })
    }

    fn try_invert(self: &Arc<Self>, sealed: &Sealed) -> Result<()> {
        self.work(|| {
            sealed
                .progress
                .try_lock()
                .map_or(Ok(()), |mut progress| self.invert(sealed, &mut progress))
        })?;
        self.publish()
    }

    fn invert(&self, sealed: &Sealed, progress: &mut Progress) -> Result<()> {
        if let Progress::Waiting = progress {
            let (number, codec) =
                (self.next_segment.fetch_add(1, Relaxed), self.settings.load().codec);
            let fill = |sink: &mut dyn Write| {
                let mut inverter = Inverter::new(SegmentBuilder::new(random_id(), codec, sink)?);
                sealed.buffer.invert(&mut inverter)?;
                inverter.finish().map(drop)
            };
            let written = self.ensure_not_read_only().and_then(|()| {
                OpenSegment::write(&self.folder, number, &[], |mut sink| fill(&mut sink))
            });
            *progress = Progress::Inverted(match written {
                // Searches must still find what was acknowledged. Little more can come after it,
                // as the translog cannot grow either.
                Err(Error::DiskFull { .. } | Error::ReadOnly(_)) => {
                    let mut bytes = Vec::new();
                    fill(&mut bytes)?;
                    OpenSegment::in_memory(&self.folder, number, bytes)?
                }
                written => written?.0,
            });
        }
        Ok(())
    }

    /// Adds the segments of the oldest buffers, for as long as those are inverted. Every thread
    /// that has held a buffer's `progress` calls this afterwards, so none is left behind.
    fn publish(self: &Arc<Self>) -> Result<()> {
        self.work(|| {
            let mut state = self.publishing.lock();
            loop {
                let oldest = self.writer()?.buffers.sealed.front().cloned();
                let Some(oldest) = oldest else { return Ok(()) };
                let Some(mut progress) = oldest.progress.try_lock() else { return Ok(()) };
                let Progress::Inverted(segment) = &*progress else { return Ok(()) };
                let mut segments = Segments::clone(&self.segments.load());
                segments.delete(oldest.buffer.replaced_ids())?;
                segments.list.push(segment.clone());
                segments.next_seq_no = oldest.next_seq_no;
                self.show_to_searches(&mut state, &segments);
                self.segments.store(Arc::new(segments));
                *progress = Progress::Published;
                let mut writer = self.writer()?;
                writer.buffers.sealed.pop_front();
                self.report_memory(&writer.buffers);
            }
        })?;
        self.merge_soon();
        Ok(())
    }

    /// Shows `segments` to searches, if a refresh is under way or they have the same documents.
    pub(super) fn show_to_searches(&self, state: &mut Publishing, segments: &Segments) {
        if state.searchable < state.wanted || state.searchable == segments.next_seq_no {
            self.searchable.store(Arc::new(segments.snapshot()));
            state.searchable = segments.next_seq_no;
            self.refreshed.notify_all();
        }
    }
}

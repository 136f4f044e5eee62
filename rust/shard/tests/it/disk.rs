//! A folder in memory that is as unkind as the contract of `Directory` allows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use shoal_base::locks::{Mutex, MutexGuard};
use shoal_shard::{Directory, FileIdentity, MappedFile, OpenFile};

const SECTOR: usize = 512;

/// Each counts calls from when it is set, from 0.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// That call fails, perhaps half done. A failed sync forgets what was to be synced, as Linux does.
    Error(usize),
    /// The process dies in that call, so no later one has any effect.
    Death(usize),
    /// The process has died already.
    Dead,
    /// From that call on, no file can be made or grow.
    Full(usize),
}

#[derive(Clone, Default)]
struct Inode {
    bytes: Vec<u8>,
    durable: Vec<u8>,
    dirty: BTreeSet<usize>,
    handles: usize,
}

impl Inode {
    fn write(&mut self, bytes: &[u8], start: usize) {
        let end = start + bytes.len();
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[start..end].copy_from_slice(bytes);
        self.dirty.extend(start / SECTOR..end.div_ceil(SECTOR));
    }

    fn persist(&mut self, length: usize, mut is_chosen: impl FnMut() -> bool) {
        self.durable.resize(length, 0);
        for start in std::mem::take(&mut self.dirty).into_iter().map(|sector| sector * SECTOR) {
            let end = (start + SECTOR).min(length).min(self.bytes.len());
            if is_chosen() && start < end {
                self.durable[start..end].copy_from_slice(&self.bytes[start..end]);
            }
        }
    }
}

/// What one call did to names: each now stands for this inode, or for none.
type Change = Vec<(String, Option<usize>)>;
type Names = BTreeMap<String, usize>;

fn apply(change: &Change, names: &mut Names) {
    for (name, inode) in change {
        match *inode {
            Some(inode) => names.insert(name.clone(), inode),
            None => names.remove(name),
        };
    }
}

#[derive(Clone, Default)]
struct State {
    inodes: Vec<Inode>,
    names: Names,
    durable_names: Names,
    changes: Vec<Change>,
    calls: usize,
    fault: Option<Fault>,
    read_only: bool,
}

impl State {
    fn is_struck(&self) -> bool {
        matches!(self.fault, Some(Fault::Error(at) | Fault::Death(at)) if at == self.calls)
    }

    fn call(&mut self, grows: bool) -> io::Result<()> {
        self.calls += 1;
        match self.fault {
            Some(Fault::Error(at)) if at + 1 == self.calls => Err(io::Error::other("a fault")),
            Some(Fault::Death(at)) if at < self.calls => Err(io::Error::other("the end")),
            Some(Fault::Dead) => Err(io::Error::other("the end")),
            Some(Fault::Full(at)) if at < self.calls && grows => Err(ErrorKind::StorageFull.into()),
            _ => Ok(()),
        }
    }

    fn find(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or_else(|| ErrorKind::NotFound.into())
    }

    fn change(&mut self, change: Change) {
        assert!(!self.read_only);
        apply(&change, &mut self.names);
        self.changes.push(change);
    }
}

#[derive(Clone, Default)]
pub struct Disk(Arc<Mutex<State>>, Arc<Mutex<()>>);

impl Disk {
    pub fn directory(&self) -> Arc<dyn Directory> {
        Arc::new(self.clone())
    }

    /// Another disk in the same state, unsynced writes included.
    pub fn duplicate(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())), Arc::default())
    }

    pub fn set_fault(&self, fault: Option<Fault>) {
        let mut state = self.0.lock();
        (state.fault, state.calls) = (fault, 0);
    }

    /// From now on, any attempt to change or sync something is a panic.
    pub fn set_read_only(&self) {
        self.0.lock().read_only = true;
    }

    pub fn open_files(&self) -> usize {
        self.0.lock().inodes.iter().map(|inode| inode.handles).sum()
    }

    /// Until this is dropped, a background merge waits to make its file.
    pub fn stall_merges(&self) -> MutexGuard<'_, ()> {
        self.1.lock()
    }

    pub fn calls(&self) -> usize {
        self.0.lock().calls
    }

    /// Of all that was not synced, it keeps none, all, or a random part.
    pub fn cut_power(&self, rng: &mut Rng) {
        let state = &mut *self.0.lock();
        let mut odds = || [0.0, 0.5, 0.9, 1.0][rng.usize(..4)];
        let (name_odds, data_odds) = (odds(), odds());
        for change in state.changes.drain(..).filter(|_| rng.f64() < name_odds) {
            apply(&change, &mut state.durable_names);
        }
        state.names = state.durable_names.clone();
        for &inode in state.names.values() {
            let inode = &mut state.inodes[inode];
            let (old, new) = (inode.durable.len(), inode.bytes.len());
            let length = [old, new, new, rng.usize(old.min(new)..=old.max(new))][rng.usize(..4)];
            inode.persist(length, || rng.f64() < data_odds);
            inode.bytes = inode.durable.clone();
        }
    }

    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.0.lock();
        state
            .names
            .iter()
            .map(|(name, &at)| (name.clone(), state.inodes[at].bytes.clone()))
            .collect()
    }

    pub fn with_files(files: BTreeMap<String, Vec<u8>>) -> Self {
        let mut state = State::default();
        for (name, bytes) in files {
            state.names.insert(name, state.inodes.len());
            state.inodes.push(Inode { durable: bytes.clone(), bytes, ..Inode::default() });
        }
        state.durable_names = state.names.clone();
        Self(Arc::new(Mutex::new(state)), Arc::default())
    }

    fn file(&self, state: &mut State, name: &str) -> io::Result<Box<dyn OpenFile>> {
        let inode = state.find(name)?;
        state.inodes[inode].handles += 1;
        Ok(Box::new(File(self.clone(), inode, name.into())))
    }

    fn call(&self, grows: bool) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.call(grows).map(|()| state)
    }
}

impl Directory for Disk {
    fn path(&self) -> &Path {
        Path::new("disk")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.call(false)?.names.keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        if std::thread::current().name().is_some_and(|name| name.starts_with("shoal-merge")) {
            drop(self.1.lock());
        }
        let mut state = self.call(true)?;
        let inode = state.find(name).unwrap_or(state.inodes.len());
        if let Some(existing) = state.inodes.get_mut(inode) {
            existing.dirty.extend(0..existing.durable.len().div_ceil(SECTOR));
            existing.bytes.clear();
        } else {
            state.inodes.push(Inode::default());
            state.change(vec![(name.into(), Some(inode))]);
        }
        self.file(&mut state, name)
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn OpenFile>> {
        self.file(&mut *self.call(false)?, name)
    }

    fn map(&self, name: &str) -> io::Result<Arc<dyn MappedFile>> {
        let state = self.call(false)?;
        Ok(Arc::new(Mapped(state.inodes[state.find(name)?].bytes.clone())))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.call(true)?;
        let inode = state.find(from)?;
        state.change(vec![(from.into(), None), (to.into(), Some(inode))]);
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.call(false)?;
        state.find(name).map(|_| state.change(vec![(name.into(), None)]))
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.call(false)?;
        assert!(!state.read_only);
        state.changes.clear();
        state.durable_names = state.names.clone();
        Ok(())
    }

    fn is_read_only(&self) -> bool {
        self.0.lock().read_only
    }
}

struct File(Disk, usize, String);

/// Once nothing holds a file, writing it back fails and nobody is told. A segment is held by its
/// mapping.
impl Drop for File {
    fn drop(&mut self) {
        let inode = &mut self.0.0.lock().inodes[self.1];
        inode.handles -= 1;
        if inode.handles == 0 && !self.2.ends_with(".segment") {
            inode.dirty.clear();
        }
    }
}

struct Identity(Disk, usize, String);

impl FileIdentity for Identity {
    fn length_in_place(&self) -> io::Result<Option<u64>> {
        let state = self.0.call(false)?;
        let is_in_place = state.names.get(&self.2) == Some(&self.1);
        Ok(is_in_place.then(|| state.inodes[self.1].bytes.len() as u64))
    }
}

impl OpenFile for File {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        let state = self.0.call(false)?;
        let found = state.inodes[self.1].bytes.get(offset as usize..offset as usize + bytes.len());
        bytes.copy_from_slice(found.ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let (mut state, start) = (self.0.0.lock(), offset as usize);
        assert!(!state.read_only);
        if state.is_struck() {
            let end = ((start + bytes.len() / 2) / SECTOR * SECTOR).max(start);
            state.inodes[self.1].write(&bytes[..end - start], start);
        }
        let grows = start + bytes.len() > state.inodes[self.1].bytes.len();
        state.call(grows).map(|()| state.inodes[self.1].write(bytes, start))
    }

    fn allocate(&self, offset: u64, length: u64) -> io::Result<()> {
        let bytes = &mut self.0.call(true)?.inodes[self.1].bytes;
        bytes.resize(bytes.len().max((offset + length) as usize), 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.0.0.lock();
        assert!(!state.read_only);
        if state.is_struck() && matches!(state.fault, Some(Fault::Error(_))) {
            state.inodes[self.1].dirty.clear();
        }
        state.call(false)?;
        let inode = &mut state.inodes[self.1];
        inode.persist(inode.bytes.len(), || true);
        Ok(())
    }

    fn identity(&self) -> io::Result<Box<dyn FileIdentity>> {
        drop(self.0.call(false)?);
        Ok(Box::new(Identity(self.0.clone(), self.1, self.2.clone())))
    }
}

struct Mapped(Vec<u8>);

impl AsRef<[u8]> for Mapped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl MappedFile for Mapped {
    fn release(&self) {}
}

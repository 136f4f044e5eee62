//! A shard on a simulated disk, beside the model that it must agree with.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use serde_json::json;
use shoal_base::ApiError;
use shoal_mapping::Mapping;
use shoal_shard::{
    Batch, Durability, ItemResult, Operation, Result, Runtime, Settings, Shard, Written,
};

use crate::disk::{Disk, Fault};
use crate::model::{Answer, IDS, Model, Request, Write};

pub static MAPPING: LazyLock<Arc<Mapping>> = LazyLock::new(|| {
    let parts = json!({"type": "nested", "properties": {"n": {"type": "long"}}});
    let fields = json!({"text": {"type": "text"}, "n": {"type": "long"}, "parts": parts});
    Arc::new(Mapping::new(&json!({"properties": fields}), &json!({})).unwrap())
});

/// Limits so low that a few writes bring about flushes and merges.
pub fn random_settings(rng: &mut Rng) -> Settings {
    Settings {
        gc_deletes: rng.bool().then(Default::default),
        durability: if rng.u8(..4) == 0 { Durability::Async } else { Durability::Request },
        flush_threshold_size: if rng.bool() { 8 << 10 } else { u64::MAX },
        replicated: rng.u8(..3) == 0,
        segments_per_tier: 2.0,
        max_merge_at_once: rng.usize(2..5),
        ..Settings::default()
    }
}

/// The status of an error from the disk, or from a copy that it has failed.
pub type Step = std::result::Result<(), u16>;

pub struct Subject {
    pub disk: Disk,
    pub model: Model,
    pub settings: Settings,
    /// So many of the model's writes must outlast the power, and so many the process.
    pub durable: usize,
    pub acknowledged: usize,
    pub runtime: Runtime,
    shard: Option<Shard>,
}

impl Subject {
    pub fn create(settings: Settings) -> Self {
        let forgets_deletes = settings.gc_deletes.is_some_and(|age| age.is_zero());
        let model = Model { log: Vec::new(), term: 1, forgets_deletes };
        let mut subject = Self::closed(Disk::default(), model, settings.clone());
        let shard =
            Shard::create(&subject.runtime, subject.disk.directory(), MAPPING.clone(), settings, 1);
        subject.shard = Some(shard.unwrap());
        subject
    }

    pub fn closed(disk: Disk, model: Model, settings: Settings) -> Self {
        let (count, runtime) = (model.log.len(), Runtime::inline(64 << 10));
        runtime.limit_open_translogs(1);
        Self { disk, model, settings, durable: count, acknowledged: count, runtime, shard: None }
    }

    /// A closed subject with a disk of its own, which is in the same state.
    pub fn duplicate(&self) -> Self {
        let copy = Self::closed(self.disk.duplicate(), self.model.clone(), self.settings.clone());
        Self { durable: self.durable, acknowledged: self.acknowledged, ..copy }
    }

    pub fn shard(&self) -> &Shard {
        self.shard.as_ref().unwrap()
    }

    /// Ends the process without a last word to the disk, which then works again.
    pub fn kill(&mut self) {
        self.disk.set_fault(Some(Fault::Dead));
        self.shard = None;
        self.disk.set_fault(None);
    }

    pub fn cut_power(&mut self, rng: &mut Rng) {
        self.kill();
        self.disk.cut_power(rng);
        self.acknowledged = self.durable;
    }

    /// Opens the shard, which settles the fate of the writes that were in doubt.
    pub fn open(&mut self) -> Result<()> {
        self.shard = None;
        let (directory, settings) = (self.disk.directory(), self.settings.clone());
        let shard =
            Shard::open(&self.runtime, directory, MAPPING.clone(), settings, self.model.term)?;
        let count = (shard.max_seq_no()? + 1) as usize;
        let (least, most) = (self.acknowledged, self.model.log.len());
        assert!(count >= least, "{least} writes were acknowledged, but only {count} survived");
        assert!(count <= most, "{most} writes were made, but {count} were found");
        self.model.log.truncate(count);
        (self.durable, self.acknowledged, self.shard) = (count, count, Some(shard));
        Ok(())
    }

    /// Notes that every write so far has been answered.
    pub fn acknowledge(&mut self) {
        self.acknowledged = self.model.log.len();
        if self.settings.durability == Durability::Request {
            self.durable = self.acknowledged;
        }
    }

    fn compare(&mut self, request: &Request, found: Answer) -> Step {
        if found == Err(429) {
            return Err(429);
        }
        let expected = self.model.apply(request);
        if let Err(status @ 500..) = found {
            return Err(status);
        }
        assert_eq!(found, expected, "{request:?}");
        if found.is_ok() {
            self.acknowledge();
        }
        Ok(())
    }

    pub fn write(&mut self, rng: &mut Rng) -> Step {
        let request = self.model.random_request(rng);
        let Request { action, ref id, condition, ref body } = request;
        let body = if body.is_null() { Vec::new() } else { body.to_string().into() };
        let operation = Operation { action, id, routing: None, body: &body, condition };
        let found = match self.shard().write(operation) {
            Ok(Written::Done(outcome)) => {
                Ok((outcome.effect.name().into(), outcome.stamp.version, outcome.stamp.seq_no))
            }
            Ok(Written::NeedsMapping(update)) => panic!("{update}"),
            Err(error) => Err(error.status()),
        };
        self.compare(&request, found)
    }

    pub fn bulk(&mut self, rng: &mut Rng) -> Step {
        let requests: Vec<_> = (0..rng.u8(1..12)).map(|_| self.model.random_request(rng)).collect();
        let body: String = requests.iter().map(Request::bulk_lines).collect();
        let mut batch = Batch::from_bulk(body).unwrap();
        let positions: Vec<_> = (0..batch.len() as u32).collect();
        assert!(self.runtime.write(&mut batch, &[(self.shard(), &positions)], true).is_empty());
        let mut step = Ok(());
        for (position, request) in (0..).zip(&requests) {
            let found = match batch.result(position) {
                ItemResult::Done { outcome, .. } => {
                    Ok((outcome.effect.name().into(), outcome.stamp.version, outcome.stamp.seq_no))
                }
                ItemResult::Failed(refusal) => Err(refusal.status),
                unwritten => panic!("{request:?} is {unwritten:?}"),
            };
            step = step.and(self.compare(request, found));
        }
        step
    }

    /// One random chore.
    pub fn maintain(&mut self, rng: &mut Rng) -> Step {
        let (shard, chore) = (self.shard(), rng.u8(..8));
        match chore {
            0 => shard.sync(),
            1 | 2 => shard.flush(),
            3 => shard.force_merge(rng.bool().then_some(1), rng.bool()),
            _ => shard.refresh(),
        }
        .map_err(|error| error.status())?;
        if chore < 4 {
            self.durable = self.acknowledged;
        }
        Ok(())
    }

    pub fn step(&mut self, rng: &mut Rng) -> Step {
        match rng.u8(..10) {
            0..4 => self.write(rng),
            4..6 => self.bulk(rng),
            _ => self.maintain(rng),
        }
    }

    pub fn compare_gets(&self) -> Result<()> {
        let mut found = BTreeMap::new();
        for id in (0..IDS).map(|number| format!("doc-{number}")) {
            if let Some(document) = self.shard().get(&id, true)? {
                let source = Some(serde_json::from_slice(&document.source).unwrap());
                let (term, version) = (document.stamp.primary_term, document.stamp.version);
                found.insert(document.stamp.seq_no, Write { id, term, version, source });
            }
        }
        assert_eq!(found, self.model.documents(self.model.log.len()));
        Ok(())
    }

    /// The ids that a search would find, by sequence number, in the order of their rows.
    fn searchable(&self) -> Result<Vec<(u64, String)>> {
        let mut found = Vec::new();
        for reader in self.shard().snapshot().iter() {
            let is_shown = |&doc: &u32| reader.searchable().is_none_or(|rows| rows.contains(doc));
            for doc in (0..reader.max_doc()).filter(is_shown) {
                found.push((reader.segment().seq_no(doc)?, reader.segment().doc_id(doc)?.into()));
            }
        }
        Ok(found)
    }

    pub fn compare_searches(&self) -> Result<()> {
        self.shard().refresh()?;
        let expected = self.model.documents(self.model.log.len());
        let expected: Vec<_> = expected.into_iter().map(|(at, write)| (at, write.id)).collect();
        assert_eq!(self.searchable()?, expected);
        Ok(())
    }

    pub fn verify(&self) {
        self.compare_gets().unwrap();
        self.compare_searches().unwrap();
        assert_eq!(self.shard().terms().unwrap(), self.model.terms());
        let problems = self.shard().check().unwrap();
        assert!(problems.is_empty(), "{problems:?}");
    }
}

//! The real file system.

use std::fs;
use std::sync::Arc;

use shoal_shard::{Action, Condition, FsDirectory, Operation, Runtime, Settings, Shard};

use crate::subject::MAPPING;

#[test]
fn a_shard_keeps_to_its_folder_when_another_takes_the_name() {
    let (root, runtime) = (tempfile::tempdir().unwrap(), Runtime::inline(1 << 20));
    let (path, moved) = (root.path().join("shard"), root.path().join("moved"));
    let directory = Arc::new(FsDirectory::create_all(&path).unwrap());
    let shard =
        Shard::create(&runtime, directory, MAPPING.clone(), Settings::default(), 1).unwrap();
    fs::rename(&path, &moved).unwrap();
    fs::create_dir(&path).unwrap();

    let (action, condition) = (Action::Index, Condition::None);
    shard.write(Operation { action, id: "a", routing: None, body: b"{}", condition }).unwrap();
    shard.close(true).unwrap();
    assert_eq!(fs::read_dir(&path).unwrap().count(), 0);
    assert_eq!(fs::read_dir(&moved).unwrap().count(), 3, "a commit, a segment and a translog");

    let directory = Arc::new(FsDirectory::new(moved).unwrap());
    let shard = Shard::open(&runtime, directory, MAPPING.clone(), Settings::default(), 1).unwrap();
    assert!(shard.get("a", true).unwrap().is_some());
}

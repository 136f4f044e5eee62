//! The real file system.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use shoal_base::ApiError;
use shoal_shard::{
    Action, Condition, FsDirectory, Operation, Result, Runtime, Settings, Shard, Spool, SpooledFile,
};

use crate::subject::MAPPING;

fn create(runtime: &Runtime, path: &Path, settings: Settings) -> Shard {
    let directory = Arc::new(FsDirectory::create_all(path).unwrap());
    Shard::create(runtime, directory, MAPPING.clone(), settings, 1).unwrap()
}

fn open(runtime: &Runtime, path: &Path) -> Shard {
    let directory = Arc::new(FsDirectory::new(path).unwrap());
    Shard::open(runtime, directory, MAPPING.clone(), Settings::default(), 1).unwrap()
}

fn put(shard: &Shard, id: &str) -> Result<()> {
    let (action, condition) = (Action::Index, Condition::None);
    shard.write(Operation { action, id, routing: None, body: b"{}", condition }).map(drop)
}

fn contents(folder: &Path) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn a_shard_leaves_alone_a_folder_that_takes_the_name_of_its_own() {
    for (open_translogs, is_moved) in [(0, false), (0, true), (1, false), (1, true)] {
        let (root, runtime) = (tempfile::tempdir().unwrap(), Runtime::inline(1 << 20));
        runtime.limit_open_translogs(open_translogs);
        let (path, moved) = (root.path().join("shard"), root.path().join("moved"));
        let shard = create(&runtime, &path, Settings::default());
        put(&shard, "a").unwrap();
        let files = contents(&path);
        if is_moved { fs::rename(&path, &moved) } else { fs::remove_dir_all(&path) }.unwrap();
        fs::create_dir(&path).unwrap();
        files.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());

        assert_eq!(put(&shard, "b").unwrap_err().status(), 503);
        shard.close(true).unwrap();
        assert!(contents(&path) == files);
        let shard = open(&runtime, if is_moved { &moved } else { &path });
        assert!(shard.get("a", true).unwrap().is_some() && shard.get("b", true).unwrap().is_none());
    }
}

#[test]
fn spooled_backups_open_once_they_are_unpacked() {
    let (root, runtime) = (tempfile::tempdir().unwrap(), Runtime::inline(1 << 20));
    let file = tempfile::NamedTempFile::new().unwrap();
    for replicated in [false, true] {
        let folder = |name: &str| root.path().join(format!("{name}-{replicated}"));
        let settings = Settings { replicated, ..Settings::default() };
        let shard = create(&runtime, &folder("shard"), settings);
        for id in ["a", "b", "a"] {
            put(&shard, id).unwrap();
            shard.refresh().unwrap();
        }
        let spool = Spool::new(file.reopen().unwrap());
        shard.backup(Arc::new(spool.clone())).unwrap();

        let bytes = fs::read(&file).unwrap();
        fs::create_dir(folder("copy")).unwrap();
        for SpooledFile { name, offset, length } in spool.files() {
            let content = &bytes[offset as usize..][..length as usize];
            fs::write(folder("copy").join(name), content).unwrap();
        }
        let copy = open(&runtime, &folder("copy"));
        assert_eq!(copy.get("a", true).unwrap().unwrap().stamp.version, 2);
        assert!(copy.check().unwrap().is_empty());
    }
}

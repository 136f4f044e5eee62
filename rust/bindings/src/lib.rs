//! The Python extension module `shoal._core`: it converts, releases the GIL and maps errors.

mod analysis;
mod cancel;
pub mod errors;
mod filter_path;
mod kernels;
mod mapping;
mod memory;
mod presentation;
mod readers;
mod record;
mod regex;
mod search;
mod settings;
mod shard;
mod table;

use mimalloc::MiMalloc;
use pyo3::prelude::*;
use shoal_base::memory::CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator<MiMalloc> = CountingAllocator(MiMalloc);

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

const SUBMODULES: [(&str, Register); 11] = [
    ("analysis", analysis::register),
    ("cancel", cancel::register),
    ("kernels", kernels::register),
    ("mapping", mapping::register),
    ("memory", memory::register),
    ("presentation", presentation::register),
    ("readers", readers::register),
    ("search", search::register),
    ("settings", settings::register),
    ("shard", shard::register),
    ("table", table::register),
];

#[pymodule]
fn _core(core: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = core.py();
    core.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    core.add("BUILD_PROFILE", if cfg!(debug_assertions) { "debug" } else { "release" })?;

    // An extension module is not a package, so `import` finds its parts only in `sys.modules`.
    let imported = py.import("sys")?.getattr("modules")?;
    for (name, register) in SUBMODULES {
        let full_name = format!("shoal._core.{name}");
        let module = PyModule::new(py, &full_name)?;
        register(&module)?;
        imported.set_item(full_name, &module)?;
        core.add(name, module)?;
    }
    Ok(())
}

"""The named results and arguments of the Rust core, with a module for each of `_core`'s.

They are defined in Python so that reading a field costs no native call, and so that a handler can
return one to another node. Rust fills a result by position, and refuses a class whose fields are
not the ones that it names (`rust/bindings/src/record.rs`).
"""

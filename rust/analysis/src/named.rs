//! A part of an analyzer together with its name.

/// A part, and the name that `_analyze` explains it by.
#[derive(Clone)]
pub(crate) struct Named<T> {
    pub name: String,
    pub part: T,
}

impl<T> Named<T> {
    pub fn new(name: &str, part: T) -> Self {
        Self { name: name.to_owned(), part }
    }
}

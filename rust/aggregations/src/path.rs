//! Paths to a number in another aggregation, such as `sales>stats.avg` or `by_type['pay']>sum`.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::refuse;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Path {
    pub text: String,
    /// A path has at least one step.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub name: String,
    /// A metric's number, or in quotes the key of a bucket.
    pub key: Option<String>,
}

impl Step {
    /// The key of the one bucket that the step picks.
    pub fn bucket(&self) -> Option<&str> {
        self.key.as_deref()?.strip_prefix('\'')?.strip_suffix('\'')
    }
}

impl Path {
    pub fn parse(text: &str) -> Result<Self> {
        let mut steps = Vec::new();
        let mut elements = text.split('>').map(str::trim).peekable();
        while let Some(element) = elements.next() {
            let (name, key) =
                match element.strip_suffix(']').and_then(|opened| opened.split_once('[')) {
                    Some((name, key)) => (name, Some(key)),
                    None => match element.split_once('.').filter(|_| elements.peek().is_none()) {
                        Some((name, key)) => (name, Some(key)),
                        None => (element, None),
                    },
                };
            if name.is_empty() || key == Some("") || name.contains(['[', ']']) {
                refuse!("[{text}] is not a path: write it as in [outer>inner.metric]");
            }
            steps.push(Step { name: name.into(), key: key.map(Into::into) });
        }
        Ok(Self { text: text.into(), steps })
    }
}

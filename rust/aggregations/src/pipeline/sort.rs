//! `bucket_sort`.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_base::{Options, cancel, one_or_many};

use super::{Gaps, Input};
use crate::Result;
use crate::answer::Group;
use crate::direction::{compare_numbers, directed, is_descending};
use crate::error::{finish, refuse};
use crate::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BucketSort {
    /// The sort keys, each with whether it descends.
    pub keys: Vec<(Input, bool)>,
    from: usize,
    size: Option<u32>,
}

impl BucketSort {
    pub fn parse(options: &mut Options) -> Result<Self> {
        let (gaps, mut keys) = (Gaps::parse(options)?, Vec::new());
        for key in options.get("sort").map_or(&[][..], one_or_many) {
            cancel::check();
            let (path, descending) = match key {
                Value::String(path) => (path.as_str(), false),
                _ => match Options::new("sort", key)?.field()? {
                    (path, order @ Value::String(_)) => (path, is_descending(order)?),
                    (path, settings) => {
                        let mut options = Options::new("sort", settings)?;
                        let descending = options.get("order").map_or(Ok(false), is_descending)?;
                        finish(&options).map(|()| (path, descending))?
                    }
                },
            };
            keys.push((Input { path: Path::parse(path)?, gaps }, descending));
        }
        let (from, size) =
            (options.count("from", 0)?.unwrap_or(0) as usize, options.count("size", 1)?);
        if keys.is_empty() && from == 0 && size.is_none() {
            refuse!("[bucket_sort] needs a [sort], a [from] or a [size]");
        }
        Ok(Self { keys, from, size })
    }

    pub fn run(&self, groups: &mut Vec<Group>) {
        let by_key = |input: &Input| input.path.text == "_key";
        let numbered = groups.drain(..).filter_map(|group| {
            let numbers = self.keys.iter().map(|(input, _)| match by_key(input) {
                true => Some(0.0),
                false => input.read(&group, 0),
            });
            let numbers: Vec<_> = numbers.collect();
            // A bucket is skipped only if it has a gap for every key.
            let kept = numbers.is_empty() || numbers.iter().any(Option::is_some);
            kept.then(|| {
                (numbers.iter().map(|number| number.unwrap_or(f64::NAN)).collect::<Vec<_>>(), group)
            })
        });
        let mut numbered: Vec<_> = numbered.collect();
        numbered.sort_by(|a, b| {
            cancel::check();
            cancel::check_for(self.keys.len());
            let mut orders =
                self.keys.iter().enumerate().map(|(at, (input, descending))| match by_key(input) {
                    true => directed(a.1.key.cmp(&b.1.key), *descending),
                    false => compare_numbers(a.0[at], b.0[at], *descending),
                });
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let size = self.size.map_or(usize::MAX, |size| size as usize);
        groups.extend(numbered.into_iter().skip(self.from).take(size).map(|(_, group)| group));
    }
}

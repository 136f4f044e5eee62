//! Index settings: the one table of them, and reading their values.
//!
//! Python checks a change of settings against [`TABLE`] before the change reaches the cluster
//! state. Each crate then reads the settings that it needs with a [`Reader`], which takes the
//! defaults from the same table.

mod table;

use std::borrow::Cow;
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;
pub use table::{Setting, TABLE, Values};

use crate::error::OptionError;
use crate::options::{one_or_many, scalar_text};
use crate::units;

type Result<T> = std::result::Result<T, OptionError>;

/// Reads the settings of one index, which are nested objects without the `index` level.
///
/// Every method panics on a name that [`TABLE`] lacks.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a Value);

impl<'a> Reader<'a> {
    /// A number, a flag or a word. The setting must have a default.
    pub fn get<T: FromStr>(self, name: &str) -> Result<T> {
        self.parsed(name, |text| text.parse().ok())
    }

    /// A number, a flag or a word, or `None` if the setting is unset and has no default.
    pub fn optional<T: FromStr>(self, name: &str) -> Result<Option<T>> {
        self.text(name).map(|_| self.get(name)).transpose()
    }

    /// A duration, or `None` if the setting is turned off.
    pub fn interval(self, name: &str) -> Result<Option<Duration>> {
        self.parsed(name, |text| units::parse_interval(&text.to_ascii_lowercase()).ok())
    }

    /// A limit in bytes, which is `u64::MAX` if the setting is turned off.
    pub fn bytes(self, name: &str) -> Result<u64> {
        self.parsed(name, |text| Some(units::parse_bytes(text).ok()?.unwrap_or(u64::MAX)))
    }

    pub fn list(self, name: &str) -> Vec<String> {
        let default = default(name);
        match self.given(name) {
            Some(given) => {
                one_or_many(given).iter().filter_map(scalar_text).map(Into::into).collect()
            }
            None => default.into_iter().map(Into::into).collect(),
        }
    }

    /// What `parse` makes of the text of a setting. The setting must have a default.
    pub fn parsed<T>(self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let text = self.text(name).expect("the setting has a default");
        parse(&text).ok_or_else(|| {
            OptionError::Argument(format!("the setting [index.{name}] cannot be [{text}]"))
        })
    }

    fn text(self, name: &str) -> Option<Cow<'a, str>> {
        let given = self.given(name);
        let text =
            given.map(|value| scalar_text(value).unwrap_or_else(|| value.to_string().into()));
        text.or(default(name).map(Into::into))
    }

    fn given(self, name: &str) -> Option<&'a Value> {
        let nested = name.split('.').try_fold(self.0, |level, key| level.get(key));
        nested.or_else(|| self.0.get(name)).filter(|value| !value.is_null())
    }
}

fn default(name: &str) -> Option<&'static str> {
    let setting = TABLE.iter().find(|setting| setting.name == name);
    setting.unwrap_or_else(|| panic!("the table has no setting [{name}]")).default
}

//! The `pattern_replace` character filter.

use std::ops::Range;

use super::CharFilter;
use crate::pattern::{Pattern, Replacement};

impl CharFilter for Replacement {
    fn growth(&self) -> f64 {
        self.growth
    }

    fn pattern(&self) -> Option<&Pattern> {
        Some(&self.pattern)
    }

    fn edit(&self, text: &str, replace: &mut dyn FnMut(Range<usize>, &str) -> bool) {
        let mut replacement = String::new();
        for found in self.pattern.matches(text) {
            let Some(whole) = found.get(0) else { continue };
            replacement.clear();
            self.expand(&found, &mut replacement);
            if !replace(whole.range(), &replacement) {
                return;
            }
        }
    }
}

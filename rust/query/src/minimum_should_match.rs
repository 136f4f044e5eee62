//! The `minimum_should_match` notation: `2`, `-1`, `75%`, `-25%` and `2<-25% 9<-3`.

use crate::{Error, Query, Result};

/// How many of a query's optional clauses have to match.
#[derive(Clone, Debug)]
pub(crate) struct MinimumShouldMatch {
    /// Each rule applies to more clauses than its bound. Below the first bound, all are required.
    rules: Vec<(i64, Amount)>,
}

/// A negative amount counts the clauses that may fail.
#[derive(Clone, Copy, Debug)]
enum Amount {
    Clauses(i32),
    Percent(i32),
}

impl MinimumShouldMatch {
    pub fn parse(text: &str) -> Result<Self> {
        let amount = |text: &str| match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Amount::Percent),
            None => text.parse().ok().map(Amount::Clauses),
        };
        let rule = |text: &str| {
            let (bound, rest) = text.split_once('<')?;
            Some((bound.parse().ok()?, amount(rest)?))
        };
        let rules = if text.contains('<') {
            let tight = text.split('<').map(str::trim).collect::<Vec<_>>().join("<");
            tight.split_whitespace().map(rule).collect()
        } else {
            amount(text.trim()).map(|amount| vec![(-1, amount)])
        };
        rules.map(|rules| Self { rules }).ok_or_else(|| {
            Error::Refused(format!(
                "[minimum_should_match] takes forms such as 2, -1, 75% or 3<90%, not [{text}]"
            ))
        })
    }

    pub fn of(&self, optional: usize) -> usize {
        let optional = optional as i64;
        let applying = self.rules.iter().take_while(|(bound, _)| optional > *bound);
        let required = match applying.last().map(|rule| rule.1) {
            None => optional,
            Some(Amount::Clauses(count)) if count < 0 => optional + i64::from(count),
            Some(Amount::Clauses(count)) => count.into(),
            Some(Amount::Percent(percent)) => {
                let share = optional * i64::from(percent) / 100;
                if percent < 0 { optional + share } else { share }
            }
        };
        required.max(0) as usize
    }

    /// Applies to a boolean query, and leaves any other as it is.
    pub fn apply(&self, query: &mut Query) {
        if let Query::Bool(bool) = query {
            bool.minimum_should_match = self.of(bool.should.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_required_clauses() {
        for (text, optional, required) in [
            ("2", 5, 2),
            ("7", 5, 7),
            ("-1", 5, 4),
            ("-9", 5, 0),
            ("66%", 3, 1),
            ("67%", 3, 2),
            ("-25%", 3, 3),
            ("-25%", 4, 3),
            ("3<90%", 3, 3),
            ("3 < 90%", 4, 3),
            ("2<-25% 9<-3", 8, 6),
            ("2<-25% 9<-3", 10, 7),
        ] {
            assert_eq!(MinimumShouldMatch::parse(text).unwrap().of(optional), required, "{text}");
        }
    }

    #[test]
    fn refuses_other_text() {
        for text in ["", "most", "1.5", "2<", "<3", "2<50% 4"] {
            assert!(MinimumShouldMatch::parse(text).is_err(), "{text}");
        }
    }
}

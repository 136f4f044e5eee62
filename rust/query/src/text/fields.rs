//! Lists of fields such as `["title^3", "body.*"]`.

use foldhash::{HashMap, HashSet};
use shoal_base::{Options, one_or_many};

use crate::field::Target;
use crate::limits::check_clauses;
use crate::{Error, Parser, Result};

pub(crate) type Boosted<'a> = (Target<'a>, f32);

/// Names and patterns, each with its boost.
pub(crate) struct Fields<'t>(Vec<(&'t str, f32)>);

impl<'t> Fields<'t> {
    pub fn one(name: &'t str) -> Self {
        Self(vec![(name, 1.0)])
    }

    /// Reads the `fields` option, or else the index's default fields.
    pub fn read<'a: 't, 'o: 't>(parser: &Parser<'a>, options: &mut Options<'o>) -> Result<Self> {
        let given = options.get("fields").map_or(&[][..], one_or_many);
        let mut fields = Self(Vec::new());
        for field in given {
            fields.add(
                field
                    .as_str()
                    .ok_or_else(|| options.invalid("fields", "a list of names", field))?,
            )?;
        }
        if given.is_empty() {
            parser
                .context
                .settings
                .default_fields
                .iter()
                .try_for_each(|field| fields.add(field))?;
        }
        // Of the entries with one name, the last counts.
        let mut seen = HashSet::default();
        fields.0.reverse();
        fields.0.retain(|(name, _)| seen.insert(*name));
        fields.0.reverse();
        check_clauses(fields.0.len())?;
        Ok(fields)
    }

    fn add(&mut self, field: &'t str) -> Result<()> {
        let (name, boost) = match field.split_once('^') {
            Some((name, boost)) => (name, boost.parse().ok()),
            None => (field, Some(1.0f32)),
        };
        let boost = boost.filter(|boost| boost.is_finite() && *boost >= 0.0);
        let boost = boost.ok_or_else(|| {
            Error::Argument(format!("the boost in [{field}] must be a number that is not negative"))
        })?;
        self.0.push((name, boost));
        Ok(())
    }

    /// Searching every field makes a query lenient by default.
    pub fn includes_all(&self) -> bool {
        self.0.iter().any(|(name, _)| *name == "*")
    }

    /// The name, if there is just one.
    pub fn only(&self) -> Option<&'t str> {
        if let [(name, _)] = self.0[..] { Some(name) } else { None }
    }

    /// The mapped fields, each replaced by its name with `suffix` if that is mapped too. Patterns
    /// skip what text cannot be searched in. The boosts of a field that is named twice multiply.
    pub fn resolve<'a>(
        &self,
        parser: &Parser<'a>,
        suffix: Option<&str>,
    ) -> Result<Vec<Boosted<'a>>> {
        let (mut resolved, mut places) = (Vec::<Boosted>::new(), HashMap::default());
        for &(name, boost) in &self.0 {
            let targets = if name.contains('*') {
                parser.searchable(name)
            } else {
                Vec::from_iter(parser.target(name)?)
            };
            for mut target in targets {
                if let Some(suffix) = suffix {
                    target =
                        parser.target(&format!("{}{suffix}", target.name()))?.unwrap_or(target);
                }
                let place = *places.entry(target.name()).or_insert(resolved.len());
                match resolved.get_mut(place) {
                    Some((_, product)) if self.0.len() > 1 => {
                        *product = (*product * boost).min(f32::MAX)
                    }
                    Some(_) => {}
                    None => resolved.push((target, boost)),
                }
            }
        }
        Ok(resolved)
    }
}

//! The points inside an area: `geo_distance` and `geo_bounding_box`.

mod area;
pub(crate) mod parse;

use std::fmt::{self, Display, Formatter};
use std::hash::Hash;

pub use self::area::{
    Area, Rectangle, arc_distance, parse_distance, plane_distance, unit_in_metres,
};
use crate::fingerprint::Fingerprinter;
use crate::kind::LeafQuery;
use crate::{Field, Leaf};

/// Any point inside `area`.
#[derive(Clone, Debug, PartialEq)]
pub struct GeoQuery {
    pub field: Field,
    pub area: Area,
}

impl LeafQuery for GeoQuery {
    fn scores_one(&self) -> bool {
        true
    }

    fn fingerprint(&self, state: &mut Fingerprinter) {
        let numbers = match self.area {
            Area::Circle { lat, lon, metres } => [lat, lon, metres, 0.0],
            Area::Box(Rectangle { top, left, bottom, right }) => [top, left, bottom, right],
        };
        self.field.hash(state);
        numbers.into_iter().for_each(|number| state.add_float(number));
    }

    fn visit_terms<'a>(&'a self, _each: &mut impl FnMut(Leaf<'a>)) {}
}

impl Display for GeoQuery {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let field = &self.field;
        match self.area {
            Area::Circle { lat, lon, metres } => {
                write!(f, "{field}:{lat},{lon} +/- {metres} meters")
            }
            Area::Box(Rectangle { top, left, bottom, right }) => {
                write!(f, "{field}:[{bottom} TO {top}],[{left} TO {right}]")
            }
        }
    }
}

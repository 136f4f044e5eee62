//! Matching the points inside a circle or a box.

use shoal_index::{NumberBlock, SegmentReader};
use shoal_mapping::GeoPoint;
use shoal_query::geo::{Area, GeoQuery, Rectangle};

use crate::scorer::{BoxedScorer, ColumnScorer, InRange, ValueTest};
use crate::weight::Matcher;
use crate::{Mask, Result};

impl Matcher for GeoQuery {
    fn matches<'a>(&'a self, reader: &'a SegmentReader) -> Result<Option<BoxedScorer<'a>>> {
        let Some(field) = reader.segment().field(&self.field) else { return Ok(None) };
        let Some(column) = field.column()? else { return Ok(None) };
        let bounds = self.area.bounds();
        // The latitude is the high half of a value, so a band of latitudes is a range of values.
        let band = InRange {
            min: GeoPoint { lat: bounds.bottom, lon: -180.0 }.encode(),
            max: GeoPoint { lat: bounds.top, lon: 180.0 }.encode(),
        };
        let test = Inside { band, bounds, area: self.area };
        Ok(Some(Box::new(ColumnScorer { column, test, estimate: field.present_count().into() })))
    }

    fn describe(&self) -> String {
        format!("a point of {} in the area", self.field)
    }
}

/// Three tests, from the cheapest to the exact one.
struct Inside {
    band: InRange,
    bounds: Rectangle,
    area: Area,
}

impl ValueTest for Inside {
    fn accepts(&self, value: u64) -> bool {
        let GeoPoint { lat, lon } = GeoPoint::decode(value);
        self.bounds.contains(lat, lon) && self.area.contains(lat, lon)
    }

    fn filter(&self, block: NumberBlock, mask: &mut Mask) {
        self.band.filter(block, mask);
        mask.retain(|offset| self.accepts(block.get(offset)));
    }
}

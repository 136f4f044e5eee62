//! Reads `geo_distance` and `geo_bounding_box`.

use serde_json::Value;
use shoal_base::Options;
use shoal_mapping::GeoPoint;

use super::GeoQuery;
use super::area::{Area, Rectangle, parse_distance, wrap_longitude};
use crate::{Error, Parser, Query, Result};

/// How a coordinate that is off the globe is handled.
#[derive(Clone, Copy, PartialEq)]
enum Validation {
    Refuse,
    Wrap,
}

/// Reads the options that both queries have, and then the field. `None` is an ignored field.
fn field<'a>(
    parser: &Parser,
    options: &mut Options<'a>,
) -> Result<(Option<crate::Field>, &'a Value, Validation)> {
    options.skip(&["boost", "_name"]);
    let methods = [
        ("strict", Validation::Refuse),
        ("coerce", Validation::Wrap),
        ("ignore_malformed", Validation::Wrap),
    ];
    let validation = options.choice("validation_method", &methods)?.unwrap_or(Validation::Refuse);
    let ignore_unmapped = options.flag("ignore_unmapped")?.unwrap_or(false);
    let (name, value) = options.field()?;
    let field = match parser.target(name)? {
        Some(target) => Some(target.geo_field()?),
        None if ignore_unmapped => None,
        None => {
            return Err(Error::Refused(format!(
                "[{}] needs a geo_point field, and [{name}] is not mapped",
                options.owner
            )));
        }
    };
    Ok((field, value, validation))
}

pub(crate) fn point(value: &Value) -> Result<GeoPoint> {
    GeoPoint::from_json_unchecked(value).map_err(|error| Error::Malformed(error.to_string()))
}

fn validate(point: GeoPoint, validation: Validation) -> Result<GeoPoint> {
    let GeoPoint { lat, lon } = point;
    if lat.abs() <= 90.0 && lon.abs() <= 180.0 {
        return Ok(point);
    }
    if validation == Validation::Refuse {
        return Err(Error::Refused(format!(
            "latitude {lat} and longitude {lon} are off the globe, and [validation_method] is strict"
        )));
    }
    // Going past a pole leads down the other side.
    let lat = wrap_longitude(lat);
    let (lat, lon) =
        if lat.abs() > 90.0 { (180.0f64.copysign(lat) - lat, lon + 180.0) } else { (lat, lon) };
    Ok(GeoPoint { lat, lon: wrap_longitude(lon) })
}

pub(crate) fn distance(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let metres = parse_distance(&options.required_text("distance")?)?;
    if metres <= 0.0 {
        return Err(options.invalid("distance", "more than 0", metres).into());
    }
    // Elasticsearch too measures along the arc, whichever is asked for.
    options.choice("distance_type", &[("arc", ()), ("plane", ())])?;
    let (field, centre, validation) = field(parser, options)?;
    let GeoPoint { lat, lon } = validate(point(centre)?, validation)?;
    Ok(field.map_or(Query::None, |field| {
        Query::Geo(GeoQuery { field, area: Area::Circle { lat, lon, metres } })
    }))
}

pub(crate) fn bounding_box(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let (field, corners, validation) = field(parser, options)?;
    let Rectangle { top, mut left, bottom, mut right } = rectangle(corners)?;
    if top < bottom {
        return Err(Error::Argument(format!(
            "the top of [geo_bounding_box], {top}, is below its bottom, {bottom}"
        )));
    }
    if validation == Validation::Wrap && right > left && (right - left) % 360.0 == 0.0 {
        (left, right) = (-180.0, 180.0);
    }
    // Rounded as indexed points are, so that a point on an edge is inside.
    let corner = |lat, lon| {
        validate(GeoPoint { lat, lon }, validation).map(|point| GeoPoint::decode(point.encode()))
    };
    let (first, last) = (corner(top, left)?, corner(bottom, right)?);
    let area =
        Area::Box(Rectangle { top: first.lat, left: first.lon, bottom: last.lat, right: last.lon });
    Ok(field.map_or(Query::None, |field| Query::Geo(GeoQuery { field, area })))
}

fn rectangle(corners: &Value) -> Result<Rectangle> {
    const SIDES: [&str; 4] = ["top", "left", "bottom", "right"];
    let mut options = Options::new("geo_bounding_box", corners)?;
    let mut sides = [None; 4];
    if let Some(text) = options.text("wkt")? {
        let upper = text.trim().to_ascii_uppercase();
        let inside = upper
            .strip_prefix("BBOX")
            .and_then(|rest| rest.trim().strip_prefix('(')?.strip_suffix(')'));
        let numbers = inside.and_then(|inside| {
            inside
                .split(',')
                .map(|number| number.trim().parse().ok().filter(|number: &f64| number.is_finite()))
                .collect::<Option<Vec<_>>>()
        });
        let Some(&[left, right, top, bottom]) = numbers.as_deref() else {
            return Err(options.invalid("wkt", "BBOX (left, right, top, bottom)", text).into());
        };
        sides = [top, left, bottom, right].map(Some);
    }
    for (side, name) in sides.iter_mut().zip(SIDES) {
        *side = options.number(name, "a number", |_| true)?.or(*side);
    }
    for (name, lat, lon) in
        [("top_left", 0, 1), ("top_right", 0, 3), ("bottom_left", 2, 1), ("bottom_right", 2, 3)]
    {
        if let Some(corner) = options.get(name) {
            let area = geohash_cell(corner)
                .map_or_else(|| point(corner).map(|at| [at.lat, at.lon, at.lat, at.lon]), Ok)?;
            (sides[lat], sides[lon]) = (Some(area[lat]), Some(area[lon]));
        }
    }
    options.finish()?;
    let side = |at: usize| sides[at].ok_or_else(|| options.missing(SIDES[at]));
    Ok(Rectangle { top: side(0)?, left: side(1)?, bottom: side(2)?, right: side(3)? })
}

/// A geohash names a cell, and a corner of the box is that corner of the cell.
fn geohash_cell(corner: &Value) -> Option<[f64; 4]> {
    let hash =
        corner.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_alphanumeric()))?;
    let bits = 5 * hash.len().min(12) as i32;
    let (height, width) = (180.0 / 2f64.powi(bits / 2), 360.0 / 2f64.powi(bits - bits / 2));
    let inside = point(corner).ok()?;
    let bottom = ((inside.lat + 90.0) / height).floor() * height - 90.0;
    let left = ((inside.lon + 180.0) / width).floor() * width - 180.0;
    Some([bottom + height, left, bottom, left + width])
}

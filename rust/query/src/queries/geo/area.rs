//! Distances and areas on the Earth. Points are a latitude and a longitude, in degrees.

use crate::{Error, Result};

/// The mean radius of the WGS 84 ellipsoid, in metres.
const EARTH_RADIUS: f64 = 6_371_008.771_4;

/// The length of a unit such as `km` or `miles`.
pub fn unit_in_metres(unit: &str) -> Result<f64> {
    Ok(match unit {
        "mm" | "millimeters" => 0.001,
        "cm" | "centimeters" => 0.01,
        "m" | "meters" => 1.0,
        "km" | "kilometers" => 1000.0,
        "in" | "inch" => 0.0254,
        "ft" | "feet" => 0.3048,
        "yd" | "yards" => 0.9144,
        "mi" | "miles" => 1609.344,
        "NM" | "nmi" | "nauticalmiles" => 1852.0,
        _ => {
            return Err(Error::Argument(format!(
                "[{unit}] is not a unit of distance: use mm, cm, m, km, in, ft, yd, mi or nmi"
            )));
        }
    })
}

/// Reads a distance such as `12km` as metres, which is also the unit of a bare number.
pub fn parse_distance(text: &str) -> Result<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = if number.len() == text.len() { "m" } else { &text[number.len()..] };
    match number.trim().parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number * unit_in_metres(unit)?),
        _ => Err(Error::Argument(format!("[{text}] is not a distance such as 12km"))),
    }
}

/// Metres along the great circle, by the haversine formula.
pub fn arc_distance(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> f64 {
    let haversine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let cosines = lat1.to_radians().cos() * lat2.to_radians().cos();
    let h = haversine(lat2 - lat1) + cosines * haversine(lon2 - lon1);
    2.0 * EARTH_RADIUS * h.sqrt().min(1.0).asin()
}

/// Metres on an equirectangular projection: quicker, and good over short distances.
pub fn plane_distance(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> f64 {
    let x = (lon2 - lon1).to_radians() * ((lat1 + lat2) / 2.0).to_radians().cos();
    x.hypot((lat2 - lat1).to_radians()) * EARTH_RADIUS
}

/// An area, with its edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    Circle { lat: f64, lon: f64, metres: f64 },
    Box(Rectangle),
}

/// A box of latitudes and longitudes. It crosses the date line if `left` is greater than `right`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    pub top: f64,
    pub left: f64,
    pub bottom: f64,
    pub right: f64,
}

impl Rectangle {
    pub fn contains(&self, lat: f64, lon: f64) -> bool {
        let (east_of_left, west_of_right) = (lon >= self.left, lon <= self.right);
        let across = if self.left <= self.right {
            east_of_left && west_of_right
        } else {
            east_of_left || west_of_right
        };
        across && (self.bottom..=self.top).contains(&lat)
    }
}

impl Area {
    pub fn contains(&self, point_lat: f64, point_lon: f64) -> bool {
        match *self {
            Self::Circle { lat, lon, metres } => {
                arc_distance(lat, lon, point_lat, point_lon) <= metres
            }
            Self::Box(rectangle) => rectangle.contains(point_lat, point_lon),
        }
    }

    /// A rectangle around the area, which is cheap to test first.
    pub fn bounds(&self) -> Rectangle {
        let (lat, lon, metres) = match *self {
            Self::Circle { lat, lon, metres } => (lat, lon, metres),
            Self::Box(rectangle) => return rectangle,
        };
        // A metre more, so that rounding never shuts a point out.
        let angle = (metres + 1.0) / EARTH_RADIUS;
        let (top, bottom) = (lat + angle.to_degrees(), lat - angle.to_degrees());
        if top >= 90.0 || bottom <= -90.0 {
            return Rectangle {
                top: top.min(90.0),
                left: -180.0,
                bottom: bottom.max(-90.0),
                right: 180.0,
            };
        }
        let reach = (angle.sin() / lat.to_radians().cos()).min(1.0).asin().to_degrees();
        Rectangle {
            top,
            left: wrap_longitude(lon - reach),
            bottom,
            right: wrap_longitude(lon + reach),
        }
    }
}

pub(crate) fn wrap_longitude(lon: f64) -> f64 {
    if lon.abs() <= 180.0 { lon } else { (lon + 180.0).rem_euclid(360.0) - 180.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_lies_within_its_bounds() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut point = || (rng.f64() * 180.0 - 90.0, rng.f64() * 360.0 - 180.0);
        for _ in 0..10_000 {
            let ((lat, lon), edge) = (point(), point());
            let circle = Area::Circle { lat, lon, metres: arc_distance(lat, lon, edge.0, edge.1) };
            assert!(circle.bounds().contains(edge.0, edge.1), "{circle:?} and {edge:?}");
        }
    }
}

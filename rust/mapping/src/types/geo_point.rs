//! `geo_point`: points on the Earth, in the spellings that Elasticsearch reads.
//!
//! A point is stored as one unsigned code. Points are never looked up one by one, so they have no
//! terms, and the column serves their queries too.

use serde_json::{Value, json};
use shoal_base::preview;

use super::family::{Converted, Family, NumberFamily, is_not};
use super::properties::Compound;
use super::{Properties, Storage, ValueKind};
use crate::bounds::QueryValue;
use crate::definition::{Definition, Parameter, Syntax};
use crate::json::Scalar;
use crate::settings::Settings;
use crate::{Encoding, Field, Result};

const STEPS: f64 = (1u64 << 32) as f64;
const GEOHASH_DIGITS: &str = "0123456789bcdefghjkmnpqrstuvwxyz";

pub(super) struct Point;

impl Family<'static> for Point {
    const PROPERTIES: Properties = Properties {
        is_comparable: false,
        is_scored: false,
        has_digests: false,
        always_records_presence: false,
        named_formats: &["geojson", "wkt"],
        compound: Some(Compound { convert: convert_json, show: show_json }),
    };

    fn storage(&self) -> Storage {
        Storage::Column(Encoding::Unsigned)
    }

    fn value_kind(&self) -> ValueKind<'static> {
        ValueKind::Point
    }

    fn parameter(&self, name: &str) -> Option<Parameter> {
        match name {
            "ignore_z_value" => Some(Parameter::updatable(Syntax::ON)),
            _ => Parameter::of_parsed_value(name),
        }
    }

    fn configure(&self, _: &mut Field, _: &Definition, _: &Settings) -> Result<()> {
        Ok(())
    }

    fn convert<'a>(&self, field: &Field, value: &'a Scalar) -> Result<Converted<'a>, String> {
        match value {
            Scalar::Text(_) => convert_json(field, &value.text().into()),
            Scalar::Number(_) | Scalar::Bool(_) => Err(is_not(value.text(), "a point")),
        }
    }
}

impl NumberFamily for Point {
    fn show(&self, code: u64) -> Value {
        GeoPoint::decode(code).to_geo_json()
    }

    fn bound(&self, value: &QueryValue) -> Result<i128> {
        Err(value.unsuitable())
    }
}

fn convert_json(field: &Field, value: &Value) -> Result<Converted<'static>, String> {
    accepted_point(field, value).map(|point| Converted::Number(point.encode()))
}

/// Shows the coordinates as the source has them, before the rounding of [`GeoPoint::encode`].
fn show_json(field: &Field, value: &Value) -> Option<Value> {
    accepted_point(field, value).ok().map(GeoPoint::to_geo_json)
}

fn accepted_point(field: &Field, value: &Value) -> Result<GeoPoint, String> {
    let point = GeoPoint::from_json(value)?;
    if !field.ignore_z_value && GeoPoint::read(value, false).is_none() {
        return Err("the point has an altitude, and ignore_z_value is off".into());
    }
    Ok(point)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GeoPoint {
    pub lat: f64,
    pub lon: f64,
}

impl GeoPoint {
    /// Each coordinate rounded down to 32 bits, about a centimetre. The latitude comes first, so
    /// a band of latitudes is a range of values.
    pub fn encode(self) -> u64 {
        let cell = |degrees: f64, span: f64| {
            u64::from((degrees / (span / STEPS)).floor() as i32 as u32 ^ (1 << 31))
        };
        cell(self.lat, 180.0) << 32 | cell(self.lon, 360.0)
    }

    pub fn decode(stored: u64) -> Self {
        let degrees = |cell: u32, span: f64| f64::from((cell ^ (1 << 31)) as i32) * (span / STEPS);
        Self { lat: degrees((stored >> 32) as u32, 180.0), lon: degrees(stored as u32, 360.0) }
    }

    /// Reads `{lat, lon}`, GeoJSON, `[lon, lat]`, `"lat,lon"`, `"POINT (lon lat)"` or a geohash.
    pub fn from_json(value: &Value) -> Result<Self, String> {
        let point = Self::from_json_unchecked(value)?;
        if point.lat.abs() > 90.0 {
            return Err(format!("the latitude {} is not between -90 and 90", point.lat));
        }
        if point.lon.abs() > 180.0 {
            return Err(format!("the longitude {} is not between -180 and 180", point.lon));
        }
        Ok(point)
    }

    /// As [`Self::from_json`], for any finite coordinates.
    pub fn from_json_unchecked(value: &Value) -> Result<Self, String> {
        Self::read(value, true).ok_or_else(|| {
            let found = preview(&value.to_string());
            format!("{found} is not a point: write {{\"lat\": 48.9, \"lon\": 2.3}}")
        })
    }

    /// Reads a point, which may have an altitude only if `altitude` says so.
    fn read(value: &Value, altitude: bool) -> Option<Self> {
        let lon_lat = |numbers: Option<Vec<f64>>| match numbers?[..] {
            [lon, lat] => Some(Self { lat, lon }),
            [lon, lat, _] if altitude => Some(Self { lat, lon }),
            _ => None,
        };
        let degrees =
            |value: &Value| value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let point = match value {
            Value::Array(items) => lon_lat(items.iter().map(Value::as_f64).collect())?,
            Value::Object(members) => match (members.len(), members.get("type")) {
                (1, _) => Self::from_geohash(members.get("geohash")?.as_str()?)?,
                (2, None) => {
                    Self { lat: degrees(members.get("lat")?)?, lon: degrees(members.get("lon")?)? }
                }
                (2, Some(kind)) if kind.as_str()?.eq_ignore_ascii_case("point") => Self::read(
                    members.get("coordinates").filter(|list| list.is_array())?,
                    altitude,
                )?,
                _ => return None,
            },
            Value::String(text) if text.contains('(') => {
                let (kind, inside) = text.trim().strip_suffix(')')?.split_once('(')?;
                let numbers = inside.split_whitespace().map(|part| part.parse().ok()).collect();
                lon_lat(numbers).filter(|_| kind.trim().eq_ignore_ascii_case("point"))?
            }
            Value::String(text) if text.contains(',') => {
                let swapped =
                    lon_lat(text.split(',').map(|part| part.trim().parse().ok()).collect())?;
                Self { lat: swapped.lon, lon: swapped.lat }
            }
            Value::String(text) => Self::from_geohash(text)?,
            _ => return None,
        };
        (point.lat.is_finite() && point.lon.is_finite()).then_some(point)
    }

    /// The south-west corner of a geohash's cell.
    fn from_geohash(hash: &str) -> Option<Self> {
        let (mut corner, mut size, mut axis) = ([-180.0, -90.0], [360.0, 180.0], 0);
        for digit in hash.chars().take(12) {
            let bits = GEOHASH_DIGITS.find(digit)?;
            for shift in (0..5).rev() {
                size[axis] /= 2.0;
                corner[axis] += size[axis] * (bits >> shift & 1) as f64;
                axis ^= 1;
            }
        }
        (!hash.is_empty()).then_some(Self { lat: corner[1], lon: corner[0] })
    }

    fn to_geo_json(self) -> Value {
        json!({"type": "Point", "coordinates": [self.lon, self.lat]})
    }
}

//! Points on the Earth, in the spellings that Elasticsearch reads.

use serde_json::{Value, json};

use crate::error::preview;
use crate::json::as_number;

const STEPS: f64 = (1u64 << 32) as f64;
const GEOHASH_DIGITS: &str = "0123456789bcdefghjkmnpqrstuvwxyz";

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
    pub(crate) fn read(value: &Value, altitude: bool) -> Option<Self> {
        let lon_lat = |numbers: Option<Vec<f64>>| match numbers?[..] {
            [lon, lat] => Some(Self { lat, lon }),
            [lon, lat, _] if altitude => Some(Self { lat, lon }),
            _ => None,
        };
        let point = match value {
            Value::Array(items) => lon_lat(items.iter().map(Value::as_f64).collect())?,
            Value::Object(members) => match (members.len(), members.get("type")) {
                (1, _) => Self::from_geohash(members.get("geohash")?.as_str()?)?,
                (2, None) => Self {
                    lat: as_number(members.get("lat")?)?,
                    lon: as_number(members.get("lon")?)?,
                },
                (2, Some(kind)) if kind.as_str()?.eq_ignore_ascii_case("point") => {
                    Self::read(members.get("coordinates").filter(|it| it.is_array())?, altitude)?
                }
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

    /// The south-west corner of the cell.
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

    pub(crate) fn to_geo_json(self) -> Value {
        json!({"type": "Point", "coordinates": [self.lon, self.lat]})
    }
}

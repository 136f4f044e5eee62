//! Segments against a model made of plain maps.

mod damage;
mod dictionary;
mod formats;
mod model;
mod round_trip;

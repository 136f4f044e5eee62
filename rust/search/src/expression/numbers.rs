//! Arithmetic. Whole numbers stay whole, and fail if they overflow. Division by zero is NULL.

use super::Type::{Date, Double, Long, Unsigned};
use super::kernel::Out;
use super::{Call, Expression};
use crate::Result;

pub(super) fn function(call: &mut Call) -> Result<Option<Expression>> {
    if matches!(call.name, "round" | "truncate") && call.arguments.len() == 1 {
        call.arguments.push(Expression::literal(Long, Out::Cell(0)));
    }
    let kinds: Vec<_> = call.arguments.iter().map(|argument| argument.kind).collect();
    let whole = !kinds.contains(&Double);
    // A date and a number of milliseconds make a date.
    let (sum_of, sum) = match kinds[..] {
        [Date, Date] if call.name == "subtract" => ([Date, Date], Long),
        [Date, _] => ([Date, Long], Date),
        [_, Date] if call.name == "add" => ([Long, Date], Date),
        _ => ([Long, Long], Long),
    };
    let nonzero = |divisor: i64, result: Option<i64>| {
        if divisor == 0 { Out::Null } else { Out::checked(result) }
    };
    match (call.name, whole) {
        ("add", true) => {
            call.strict(&sum_of, sum, |row| Out::checked(row.long(0).checked_add(row.long(1))))
        }
        ("add", _) => call.strict(&[Double; 2], Double, |row| row.double(0) + row.double(1)),
        ("subtract", true) => {
            call.strict(&sum_of, sum, |row| Out::checked(row.long(0).checked_sub(row.long(1))))
        }
        ("subtract", _) => call.strict(&[Double; 2], Double, |row| row.double(0) - row.double(1)),
        ("multiply", true) => {
            call.strict(&[Long; 2], Long, |row| Out::checked(row.long(0).checked_mul(row.long(1))))
        }
        ("multiply", _) => call.strict(&[Double; 2], Double, |row| row.double(0) * row.double(1)),
        ("divide", true) => call.strict(&[Long; 2], Long, move |row| {
            nonzero(row.long(1), row.long(0).checked_div(row.long(1)))
        }),
        ("divide", _) => call.strict(&[Double; 2], Double, |row| row.double(0) / row.double(1)),
        ("modulo", true) if kinds.first() == Some(&Unsigned) => {
            call.strict(&[Unsigned, Long], Long, |row| {
                row.unsigned(0).checked_rem(row.long(1).unsigned_abs()).map(u64::cast_signed)
            })
        }
        ("modulo", true) => call.strict(&[Long; 2], Long, |row| {
            (row.long(1) != 0).then(|| row.long(0).wrapping_rem(row.long(1)))
        }),
        ("modulo", _) => call.strict(&[Double; 2], Double, |row| row.double(0) % row.double(1)),
        ("negate", true) => {
            call.strict(&[Long], Long, |row| Out::checked(row.long(0).checked_neg()))
        }
        ("negate", _) => call.strict(&[Double], Double, |row| -row.double(0)),
        ("abs", true) => call.strict(&[Long], Long, |row| Out::checked(row.long(0).checked_abs())),
        ("abs", _) => call.strict(&[Double], Double, |row| row.double(0).abs()),
        ("sign", _) => call.strict(&[Double], Long, |row| row.double(0).total_cmp(&0.0) as i64),
        ("floor" | "ceil", true) => call.strict(&[Long], Long, |row| row.long(0)),
        ("round" | "truncate", true) => {
            let half_up = call.name == "round";
            call.strict(&[Long; 2], Long, move |row| {
                Out::checked(whole_places(row.long(0), row.long(1), half_up))
            })
        }
        ("round", _) => call
            .strict(&[Double, Long], Double, |row| places(row.double(0), row.long(1), f64::round)),
        ("truncate", _) => call
            .strict(&[Double, Long], Double, |row| places(row.double(0), row.long(1), f64::trunc)),
        ("power", _) => call.strict(&[Double; 2], Double, |row| row.double(0).powf(row.double(1))),
        ("atan2", _) => call.strict(&[Double; 2], Double, |row| row.double(0).atan2(row.double(1))),
        (name, _) => match of_one_fraction(name) {
            Some(function) => call.strict(&[Double], Double, move |row| function(row.double(0))),
            None => return Ok(None),
        },
    }
    .map(Some)
}

fn of_one_fraction(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "expm1" => f64::exp_m1,
        "ln" => f64::ln,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "degrees" => f64::to_degrees,
        "radians" => f64::to_radians,
        _ => return None,
    })
}

fn places(value: f64, places: i64, cut: impl Fn(f64) -> f64) -> f64 {
    let scale = 10f64.powi(places.unsigned_abs().min(308) as i32);
    let result = if places < 0 { cut(value / scale) * scale } else { cut(value * scale) / scale };
    if result.is_finite() { result } else { value }
}

fn whole_places(value: i64, places: i64, half_up: bool) -> Option<i64> {
    let (value, scale) =
        (i128::from(value), 10i128.pow(places.clamp(-20, 0).unsigned_abs() as u32));
    let nudge = if half_up { value.signum() * (scale / 2) } else { 0 };
    ((value + nudge) / scale * scale).try_into().ok()
}

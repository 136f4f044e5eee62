//! Reads `function_score` and `boosting`.

use shoal_base::units::parse_nanos;
use shoal_base::{Options, one_or_many};

use super::{Combine, Curve, Decay, Failure, Function, FunctionScore, Modifier, Origin, Source};
use crate::geo::parse_distance;
use crate::{Error, Parser, Query, Result};

const COMBINATIONS: [(&str, Combine); 7] = [
    ("first", Combine::First),
    ("multiply", Combine::Multiply),
    ("sum", Combine::Sum),
    ("avg", Combine::Avg),
    ("max", Combine::Max),
    ("min", Combine::Min),
    ("replace", Combine::Last),
];

const MODIFIERS: &[(&str, Modifier)] = &[
    ("none", Modifier::None),
    ("log", Modifier::Log(0.0)),
    ("log1p", Modifier::Log(1.0)),
    ("log2p", Modifier::Log(2.0)),
    ("ln", Modifier::Ln(0.0)),
    ("ln1p", Modifier::Ln(1.0)),
    ("ln2p", Modifier::Ln(2.0)),
    ("square", Modifier::Square),
    ("sqrt", Modifier::Sqrt),
    ("reciprocal", Modifier::Reciprocal),
];

fn multiplied(query: Query, functions: Vec<Function>) -> FunctionScore {
    FunctionScore {
        query,
        functions,
        score_mode: Combine::Multiply,
        boost_mode: Combine::Multiply,
        max_boost: f32::MAX,
        min_score: None,
        failure: Failure::default(),
    }
}

pub(crate) fn boosting(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let positive = parser.query(options.required("positive")?)?;
    let filter = parser.query(options.required("negative")?)?;
    let weight =
        options.factor("negative_boost")?.ok_or_else(|| options.missing("negative_boost"))?;
    Ok(Query::FunctionScore(Box::new(multiplied(
        positive,
        vec![Function { filter, weight, source: Source::One }],
    ))))
}

pub(crate) fn function_score(parser: &mut Parser, options: &mut Options) -> Result<Query> {
    let query = options.get("query").map_or(Ok(Query::All), |query| parser.query(query))?;
    let mut functions = Vec::from_iter(function(parser, options, Query::All)?);
    if let Some(listed) = options.get("functions") {
        if !functions.is_empty() {
            return Err(Error::Malformed(
                "[function_score] takes [functions] or a single function, but not both".into(),
            ));
        }
        for item in one_or_many(listed) {
            let mut options = Options::new("functions", item)?;
            let filter = parser.clause(|parser| {
                let Some(filter) = options.get("filter") else { return Ok(Query::All) };
                parser.without_inner_hits(|parser| parser.query(filter))
            })?;
            let function = function(parser, &mut options, filter)?;
            options.finish()?;
            functions.push(function.ok_or_else(|| {
                Error::Malformed("each of [functions] needs a function or a [weight]".into())
            })?);
        }
    }
    let mut scored = multiplied(query, functions);
    scored.score_mode =
        options.choice("score_mode", &COMBINATIONS[..6])?.unwrap_or(Combine::Multiply);
    scored.boost_mode =
        options.choice("boost_mode", &COMBINATIONS[1..])?.unwrap_or(Combine::Multiply);
    scored.max_boost = options.factor("max_boost")?.unwrap_or(f32::MAX);
    scored.min_score = options.number("min_score", "a number", |_| true)?.map(|min| min as f32);
    // A single function without a filter is taken as it is: `avg` does not divide by its weight.
    if let [Function { filter: Query::All, .. }] = scored.functions[..] {
        scored.score_mode = Combine::First;
    }
    Ok(Query::FunctionScore(Box::new(scored)))
}

fn function(parser: &mut Parser, options: &mut Options, filter: Query) -> Result<Option<Function>> {
    let mut source = None;
    for kind in ["field_value_factor", "random_score", "gauss", "exp", "linear"] {
        let Some(body) = options.get(kind) else { continue };
        if source.is_some() {
            return Err(Error::Malformed(format!(
                "[{kind}] is a second function: give each its own entry in [functions]"
            )));
        }
        let mut options = Options::new(kind, body)?;
        source = Some(match kind {
            "field_value_factor" => field_value(parser, &mut options)?,
            "random_score" => random(parser, &mut options)?,
            "gauss" => decay(parser, &mut options, Curve::Gauss)?,
            "exp" => decay(parser, &mut options, Curve::Exp)?,
            _ => decay(parser, &mut options, Curve::Linear)?,
        });
        options.finish()?;
    }
    Ok(match (source, options.factor("weight")?) {
        (None, None) => None,
        (source, weight) => Some(Function {
            filter,
            weight: weight.unwrap_or(1.0),
            source: source.unwrap_or(Source::One),
        }),
    })
}

fn field_value(parser: &Parser, options: &mut Options) -> Result<Source> {
    let name = options.required_text("field")?;
    let factor =
        options.number("factor", "a number", |_| true)?.map_or(1.0, |factor| factor as f32);
    let modifier = options.choice("modifier", MODIFIERS)?.unwrap_or(Modifier::None);
    let missing = options.number("missing", "a number", |_| true)?;
    let (field, encoding) = match parser.target(&name)? {
        Some(target) => target.number_column()?,
        None if missing.is_some() => (name.into(), shoal_mapping::Encoding::Signed),
        None => {
            return Err(Error::Refused(format!(
                "[field_value_factor] needs [missing], since [{name}] is not mapped"
            )));
        }
    };
    Ok(Source::FieldValue { field, encoding, factor, modifier, missing })
}

fn random(parser: &Parser, options: &mut Options) -> Result<Source> {
    let (seed, name) = (options.text("seed")?, options.text("field")?);
    let field = match name.as_deref() {
        None => if seed.is_some() { "_id" } else { "_doc" }.into(),
        Some(name @ ("_id" | "_seq_no")) => name.into(),
        Some(name) => {
            let target = parser.target(name)?;
            target
                .ok_or_else(|| {
                    Error::Refused(format!(
                        "the [field] of [random_score], [{name}], is not mapped"
                    ))
                })?
                .column()?
        }
    };
    let hash = |seed: &str| {
        std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), seed)
    };
    let seed = seed.map_or(parser.context.now as u64, |seed| hash(&seed));
    let encoding = parser.context.mapping.field(&field).and_then(|field| field.kind.encoding());
    Ok(Source::Random { seed, field, encoding })
}

fn decay(parser: &Parser, outer: &mut Options, curve: Curve) -> Result<Source> {
    let multi_value_mode =
        outer.choice("multi_value_mode", &COMBINATIONS[2..6])?.unwrap_or(Combine::Min);
    let (name, body) = outer.field()?;
    let target = parser.target(name)?;
    let target = target.ok_or_else(|| {
        Error::Malformed(format!("the field of [{}], [{name}], is not mapped", outer.owner))
    })?;
    let mut options = Options::new(outer.owner, body)?;
    type Length = fn(&str) -> Result<f64>;
    let (field, encoding, origin, length): (_, _, _, Length) = if let Ok(field) = target.geo_field()
    {
        let centre = crate::geo::parse::point(options.required("origin")?)?;
        (
            field,
            shoal_mapping::Encoding::Signed,
            Origin::Point { lat: centre.lat, lon: centre.lon },
            parse_distance,
        )
    } else if target.is_date() {
        let (field, encoding) = target.number_column()?;
        let origin = options
            .get("origin")
            .map_or(Ok(parser.context.now), |origin| parser.date(target, origin))?;
        (field, encoding, Origin::Number(origin as f64), parse_duration)
    } else {
        let (field, encoding) = target.number_column()?;
        let origin = options
            .number("origin", "a number", |_| true)?
            .ok_or_else(|| options.missing("origin"))?;
        (field, encoding, Origin::Number(origin), parse_number)
    };
    let scale = length(&options.required_text("scale")?)?;
    let offset = options.parsed("offset", length)?.unwrap_or(0.0);
    let decay = options
        .number("decay", "above 0 and below 1", |decay| decay > 0.0 && decay < 1.0)?
        .unwrap_or(0.5);
    if scale <= 0.0 {
        return Err(options.invalid("scale", "more than 0", scale).into());
    }
    if offset < 0.0 {
        return Err(options.invalid("offset", "0 or more", offset).into());
    }
    options.finish()?;
    Ok(Source::Decay {
        field,
        encoding,
        decay: Decay { curve, origin, offset, scale, decay, multi_value_mode },
    })
}

fn parse_number(text: &str) -> Result<f64> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| {
        Error::Argument(format!(
            "[{text}] is not a number, as the [scale] and [offset] of a numeric field are"
        ))
    })
}

/// Reads a duration such as `7d` as milliseconds.
fn parse_duration(text: &str) -> Result<f64> {
    let nanos = parse_nanos(&text.to_ascii_lowercase()).filter(|nanos| *nanos >= 0);
    nanos.map(|nanos| nanos as f64 / 1e6).ok_or_else(|| {
        Error::Argument(format!(
            "[{text}] is not a duration: give a whole number of d, h, m, s or ms"
        ))
    })
}

//! The options of `highlight`, which each field may override.

use serde_json::Value;
use shoal_base::{Options, one_or_many};
use shoal_mapping::MAX_PATTERNS;
use shoal_query::{Error, Result};

const MAX_TAGS: usize = 128;
const MAX_TAG_BYTES: usize = 512;

/// Where fragments may begin and end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scanner {
    Sentence,
    Word,
    Chars,
}

/// What is escaped in the text between the tags.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoder {
    Nothing,
    /// `&`, `<` and `>`, which is enough for the content of an element.
    Markup,
    /// `&`, `<`, `>`, quotes and slashes.
    Html,
}

#[derive(Clone)]
pub(super) struct Style {
    pub pre_tags: Vec<String>,
    pub post_tags: Vec<String>,
    /// Whether each part of the query takes the next pair of tags, as with the type `fvh`.
    pub rotate_tags: bool,
    /// The encoder that the request names, if it names one.
    encoder: Option<Encoder>,
    /// The size of a fragment, in characters like every length here. 0 leaves sentences whole.
    pub fragment_size: usize,
    /// The most fragments to show. 0 shows values whole.
    pub number_of_fragments: usize,
    pub best_first: bool,
    pub no_match_size: usize,
    pub require_field_match: bool,
    pub scanner: Scanner,
    pub boundary_chars: String,
    pub boundary_max_scan: usize,
    pub fragment_offset: Option<usize>,
    pub phrase_limit: usize,
    /// How many characters to analyse. `usize::MAX` stands for the index's limit.
    pub max_analyzed_offset: Option<usize>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            pre_tags: vec!["<em>".into()],
            post_tags: vec!["</em>".into()],
            rotate_tags: false,
            encoder: None,
            fragment_size: 100,
            number_of_fragments: 5,
            best_first: false,
            no_match_size: 0,
            require_field_match: true,
            scanner: Scanner::Sentence,
            boundary_chars: ".,!? \t\n".into(),
            boundary_max_scan: 20,
            fragment_offset: None,
            phrase_limit: usize::MAX,
            max_analyzed_offset: None,
        }
    }
}

fn set<T>(option: &mut T, given: Option<T>) {
    if let Some(given) = given {
        *option = given;
    }
}

/// Clients send -1 for an option that is not set.
fn length(options: &mut Options, name: &str) -> Result<Option<usize>> {
    let number = options.number(name, "a whole number from 0", |number| number >= -1.0)?;
    Ok(number.filter(|number| *number >= 0.0).map(|number| number as usize))
}

pub(super) fn strings(options: &mut Options, name: &str) -> Result<Option<Vec<String>>> {
    let Some(given) = options.get(name) else { return Ok(None) };
    let texts = one_or_many(given).iter().map(|text| text.as_str().map(String::from));
    let texts: Option<Vec<String>> = texts.collect();
    texts.map(Some).ok_or_else(|| options.invalid(name, "a list of strings", given).into())
}

impl Style {
    /// This style, with what `options` changes.
    pub fn with(&self, options: &mut Options) -> Result<Self> {
        let mut style = self.clone();
        style.read_tags(options)?;
        let types = [("unified", false), ("plain", false), ("fvh", true)];
        set(&mut style.rotate_tags, options.choice("type", &types)?);
        let encoders = [("default", Encoder::Nothing), ("html", Encoder::Html)];
        style.encoder = options.choice("encoder", &encoders)?.or(self.encoder);
        set(&mut style.best_first, options.choice("order", &[("none", false), ("score", true)])?);
        set(&mut style.require_field_match, options.flag("require_field_match")?);
        let scanners =
            [("sentence", Scanner::Sentence), ("word", Scanner::Word), ("chars", Scanner::Chars)];
        set(&mut style.scanner, options.choice("boundary_scanner", &scanners)?);
        set(&mut style.boundary_chars, options.text("boundary_chars")?.map(Into::into));
        set(&mut style.boundary_max_scan, length(options, "boundary_max_scan")?);
        set(&mut style.fragment_size, length(options, "fragment_size")?);
        set(&mut style.number_of_fragments, length(options, "number_of_fragments")?);
        set(&mut style.no_match_size, length(options, "no_match_size")?);
        set(&mut style.phrase_limit, length(options, "phrase_limit")?);
        style.fragment_offset = length(options, "fragment_offset")?.or(self.fragment_offset);
        let valid = |number| number >= 1.0 || number == -1.0;
        let offset = options.number("max_analyzed_offset", "above 0, or -1", valid)?;
        let offset = offset.map(|offset| if offset < 0.0 { usize::MAX } else { offset as usize });
        style.max_analyzed_offset = offset.or(self.max_analyzed_offset);
        // These choose between implementations and data, of which there is only one here.
        options.choice("fragmenter", &[("simple", ()), ("span", ())])?;
        options.text("boundary_scanner_locale")?;
        options.flag("force_source")?;
        Ok(style)
    }

    /// A fragment with HTML tags goes into a page as it is, so by default its text cannot be markup.
    pub fn encoder(&self) -> Encoder {
        let has_html = || self.pre_tags.iter().chain(&self.post_tags).any(|tag| is_html(tag));
        self.encoder.unwrap_or_else(|| if has_html() { Encoder::Markup } else { Encoder::Nothing })
    }

    fn read_tags(&mut self, options: &mut Options) -> Result<()> {
        if let Some(styled) =
            options.choice("tags_schema", &[("default", false), ("styled", true)])?
        {
            let classes = (1..=10).map(|number| format!("<em class=\"hlt{number}\">"));
            self.pre_tags = if styled { classes.collect() } else { vec!["<em>".into()] };
            self.post_tags = vec!["</em>".into()];
        }
        let (pre, post) = (strings(options, "pre_tags")?, strings(options, "post_tags")?);
        if pre.is_some() && post.is_none() {
            return Err(options.missing("post_tags").into());
        }
        set(&mut self.pre_tags, pre);
        set(&mut self.post_tags, post);
        if [&self.pre_tags, &self.post_tags]
            .iter()
            .any(|tags| tags.len() > MAX_TAGS || tags.iter().any(|tag| tag.len() > MAX_TAG_BYTES))
        {
            return Err(Error::Argument(format!(
                "[pre_tags] and [post_tags] take {MAX_TAGS} tags of {MAX_TAG_BYTES} bytes at most"
            )));
        }
        if self.pre_tags.is_empty() || self.post_tags.is_empty() {
            return Err(Error::Malformed("[pre_tags] and [post_tags] cannot be empty".into()));
        }
        Ok(())
    }
}

/// Whether `tag` holds the start or the end of an element. `<<` and `>>` do not.
fn is_html(tag: &str) -> bool {
    tag.split('<').skip(1).any(|rest| {
        rest.strip_prefix('/').unwrap_or(rest).starts_with(|c: char| c.is_ascii_alphabetic())
    })
}

/// The names or patterns in `fields`, which is an object or a list of objects with one key each.
pub(super) fn listed_fields(fields: &Value) -> Result<Vec<(&String, &Value)>> {
    let mut listed = Vec::new();
    for item in one_or_many(fields) {
        let object = item.as_object().filter(|object| !fields.is_array() || object.len() == 1);
        listed.extend(object.ok_or_else(|| {
            let reason =
                "[fields] of [highlight] is an object, or a list of objects with one field each";
            Error::Malformed(reason.into())
        })?);
    }
    if listed.len() > MAX_PATTERNS {
        return Err(Error::Argument(format!(
            "[fields] of [highlight] takes {MAX_PATTERNS} entries at most"
        )));
    }
    Ok(listed)
}

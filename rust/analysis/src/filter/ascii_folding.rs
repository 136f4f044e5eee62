//! The `asciifolding` filter. Most of it is Unicode's decomposition, less the accents.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{StreamFilter, TermFilter};
use crate::stream::Stream;
use crate::token::Token;

/// Where a decomposition into ASCII counts: Latin letters, raised and lowered signs, enclosed
/// letters and numbers, ligatures and full-width forms.
const DECOMPOSED: &[RangeInclusive<char>] = &[
    'À'..='\u{24F}',
    '\u{1E00}'..='\u{1EFF}',
    '\u{2070}'..='\u{2094}',
    '\u{2460}'..='\u{24FF}',
    '\u{FB00}'..='\u{FB06}',
    '\u{FF01}'..='\u{FF5E}',
];

/// Elasticsearch leaves these three as they are.
const KEPT: &str = "ﬅ｀｜";

/// What no decomposition gives: an ASCII spelling, and the characters that take it.
#[rustfmt::skip]
const LOOKALIKES: &[(&str, &str)] = &[
    ("A", "ƏȺᴀ"), ("a", "ɐəɚᶏᶕẚₔⱥⱯ"), ("AA", "Ꜳ"), ("aa", "ꜳ"), ("AE", "ÆǢǼᴁ"), ("ae", "æǣǽᴂ"),
    ("AO", "Ꜵ"), ("ao", "ꜵ"), ("AU", "Ꜷ"), ("au", "ꜷ"), ("AV", "ꜸꜺ"), ("av", "ꜹꜻ"), ("AY", "Ꜽ"),
    ("ay", "ꜽ"), ("B", "ƁƂɃʙᴃ"), ("b", "ƀƃɓᵬᶀ"), ("C", "ƇȻʗᴄ"), ("c", "ƈȼɕↄꜾꜿ"),
    ("D", "ÐĐƉƊƋᴅᴆꝹ"), ("d", "ðđƌȡɖɗᵭᶁᶑꝺ"), ("db", "ȸ"), ("dz", "ʣʥ"), ("E", "ƎƐɆᴇⱻ"),
    ("e", "ǝɇɘɛɜɝɞʚᴈᶒᶓᶔⱸ"), ("F", "ƑꜰꝻꟻ"), ("f", "ƒᵮᶂẛꝼ"), ("G", "ƓǤǥǧɢʛꝽꝾ"), ("g", "ɠɡᵷᵹᶃꝿ"),
    ("H", "ĦʜⱧⱵ"), ("h", "ħɥɦʮʯⱨⱶ"), ("HV", "Ƕ"), ("hv", "ƕ"), ("I", "ƖƗɪᵻꟾ"), ("i", "ıɨᴉᵢᵼᶖ"),
    ("J", "Ɉᴊ"), ("j", "ȷɉɟʄʝⱼ"), ("K", "ƘᴋⱩꝀꝂꝄ"), ("k", "ƙʞᶄⱪꝁꝃꝅ"), ("L", "ĿŁȽʟᴌⱠⱢꝆꝈꞀ"),
    ("l", "ŀłƚȴɫɬɭᶅⱡꝇꝉꞁ"), ("LL", "Ỻ"), ("ll", "ỻ"), ("ls", "ʪ"), ("lz", "ʫ"), ("M", "ƜᴍⱮꟽꟿ"),
    ("m", "ɯɰɱᵯᶆ"), ("N", "ŊƝȠɴᴎ"), ("n", "ŉŋƞȵɲɳᵰᶇ"), ("O", "ØƆƟǾᴏᴐꝊꝌ"), ("o", "øǿɔɵᴖᴗᶗⱺꝋꝍ"),
    ("OE", "Œɶ"), ("oe", "œᴔ"), ("OO", "Ꝏ"), ("oo", "ꝏ"), ("OU", "Ȣᴕ"), ("ou", "ȣ"),
    ("P", "ƤᴘⱣꝐꝒꝔ"), ("p", "ƥᵱᵽᶈꝑꝓꝕꟼ"), ("Q", "ɊꝖꝘ"), ("q", "ĸɋʠꝗꝙ"), ("qp", "ȹ"),
    ("R", "ɌʀʁᴙᴚⱤꝚꞂ"), ("r", "ɍɼɽɾɿᵣᵲᵳᶉꝛꞃ"), ("S", "ꜱꞅ"), ("s", "ȿʂᵴᶊẜẝꞄ"), ("SS", "ẞ"),
    ("ss", "ß"), ("T", "ŦƬƮȾᴛꞆ"), ("t", "ŧƫƭȶʇʈᵵⱦ"), ("tc", "ʨ"), ("TH", "ÞꝦ"), ("th", "þᵺꝧ"),
    ("ts", "ʦ"), ("TZ", "Ꜩ"), ("tz", "ꜩ"), ("U", "Ʉᴜᵾ"), ("u", "ʉᵤᶙ"), ("ue", "ᵫ"),
    ("V", "ƲɅᴠỼꝞꝨ"), ("v", "ʋʌᵥᶌⱱⱴꝟ"), ("VY", "Ꝡ"), ("vy", "ꝡ"), ("W", "ǷᴡⱲ"), ("w", "ƿʍⱳ"),
    ("x", "ᶍ"), ("Y", "ƳɎʏỾ"), ("y", "ƴɏʎỿ"), ("Z", "ƵȜȤᴢⱫꝢ"), ("z", "ƶȝȥɀʐʑᵶᶎⱬꝣ"), ("!!", "‼"),
    ("!?", "⁉"), ("\"", "«»“”„″‶❝❞❮❯"), ("%", "⁒"), ("'", "‘’‚‛′‵‹›❛❜"), ("(", "❨❪"),
    ("((", "⸨"), (")", "❩❫"), ("))", "⸩"), ("*", "⁎"), ("-", "‐‑‒–—⁻₋"), ("/", "⁄"), (";", "⁏"),
    ("<", "❬❰"), (">", "❭❱"), ("?!", "⁈"), ("??", "⁇"), ("[", "⁅❲"), ("]", "⁆❳"), ("^", "‸"),
    ("{", "❴"), ("}", "❵"), ("~", "⁓"), ("0", "⓿"), ("1", "¹⓵❶➀➊"), ("2", "²⓶❷➁➋"),
    ("3", "³⓷❸➂➌"), ("4", "⓸❹➃➍"), ("5", "⓹❺➄➎"), ("6", "⓺❻➅➏"), ("7", "⓻❼➆➐"), ("8", "⓼❽➇➑"),
    ("9", "⓽❾➈➒"), ("10", "⓾❿➉➓"), ("11", "⓫"), ("12", "⓬"), ("13", "⓭"), ("14", "⓮"),
    ("15", "⓯"), ("16", "⓰"), ("17", "⓱"), ("18", "⓲"), ("19", "⓳"), ("20", "⓴"),
];

static FOLDED: LazyLock<HashMap<char, String>> = LazyLock::new(|| {
    let decomposed = DECOMPOSED.iter().cloned().flatten().filter_map(|c| {
        let bare: String = c.nfkd().filter(|&part| !is_combining_mark(part)).collect();
        (bare.is_ascii() && !KEPT.contains(c)).then_some((c, bare))
    });
    let lookalikes = (LOOKALIKES.iter())
        .flat_map(|&(ascii, chars)| chars.chars().map(move |c| (c, ascii.to_owned())));
    decomposed.chain(lookalikes).collect()
});

pub struct AsciiFolding;

impl TermFilter for AsciiFolding {
    fn keeps(&self, token: &mut Token) -> bool {
        if !token.text.is_ascii() {
            let mut folded = String::with_capacity(token.text.len());
            for c in token.text.chars() {
                match FOLDED.get(&c) {
                    Some(ascii) => folded.push_str(ascii),
                    None => folded.push(c),
                }
            }
            token.text = folded;
        }
        true
    }

    fn normalizes(&self) -> bool {
        true
    }
}

/// With `preserve_original`: a token that changes is followed by what it was.
pub struct FoldedAndOriginal;

impl StreamFilter for FoldedAndOriginal {
    fn growth(&self) -> f64 {
        2.0
    }

    fn apply(&self, stream: &mut Stream, _: &str) {
        for original in std::mem::take(&mut stream.tokens) {
            let mut folded = original.clone();
            AsciiFolding.keeps(&mut folded);
            stream.tokens.extend((folded.text != original.text).then_some(folded));
            stream.tokens.push(original);
        }
    }

    fn normalizer(&self) -> Option<&dyn TermFilter> {
        Some(&AsciiFolding)
    }
}

//! M. F. Porter, "An algorithm for suffix stripping" (1980), with the changes of its author's own
//! programs, which Lucene follows: `bli` for `abli`, a rule for `logi`, and two letters left alone.

type Rules = &'static [(&'static str, &'static str)];

#[rustfmt::skip]
const STEP_2: Rules = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"),
    ("bli", "ble"), ("alli", "al"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"),
    ("ization", "ize"), ("ation", "ate"), ("ator", "ate"), ("alism", "al"), ("iveness", "ive"),
    ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"), ("iviti", "ive"), ("biliti", "ble"),
    ("logi", "log"),
];
#[rustfmt::skip]
const STEP_3: Rules = &[
    ("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""),
    ("ness", ""),
];
const STEP_4: &[&str] = &[
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou",
    "ism", "ate", "iti", "ous", "ive", "ize",
];

pub fn stem(word: &mut String) {
    if word.chars().nth(2).is_none() {
        return;
    }
    plural(word);
    participle(word);
    if word.strip_suffix('y').is_some_and(has_vowel) {
        word.pop();
        word.push('i');
    }
    for rules in [STEP_2, STEP_3] {
        if let Some((suffix, replacement)) = rules.iter().find(|(suffix, _)| ends(word, suffix))
            && let stem = &word[..word.len() - suffix.len()]
            && measure(stem) > 0
        {
            word.replace_range(stem.len().., replacement);
        }
    }
    if let Some(&suffix) = STEP_4.iter().find(|suffix| ends(word, suffix))
        && let stem = &word[..word.len() - suffix.len()]
        && (suffix != "ion" || stem.ends_with(['s', 't']))
        && measure(stem) > 1
    {
        word.truncate(stem.len());
    }
    if let Some(stem) = word.strip_suffix('e')
        && measure(stem) > usize::from(ends_short(stem))
    {
        word.pop();
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

/// Most suffixes fail on their last letter, which is quicker to test than the whole.
#[inline]
fn ends(word: &str, suffix: &str) -> bool {
    word.as_bytes().last() == suffix.as_bytes().last() && word.ends_with(suffix)
}

fn plural(word: &mut String) {
    if word.ends_with("sses") || word.ends_with("ies") {
        word.truncate(word.len() - 2);
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
}

fn participle(word: &mut String) {
    if let Some(stem) = word.strip_suffix("eed") {
        if measure(stem) > 0 {
            word.pop();
        }
        return;
    }
    let stem = word.strip_suffix("ed").or_else(|| word.strip_suffix("ing"));
    let Some(stem) = stem.filter(|stem| has_vowel(stem)) else { return };
    word.truncate(stem.len());
    let mut last = word.chars().rev();
    if last.next() == last.next() && vowels(word).last() == Some(false) {
        if !word.ends_with(['l', 's', 'z']) {
            word.pop();
        }
    } else if ["at", "bl", "iz"].iter().any(|end| word.ends_with(end))
        || measure(word) == 1 && ends_short(word)
    {
        word.push('e');
    }
}

/// Whether each letter is a vowel, as `y` is after a consonant.
fn vowels(stem: &str) -> impl Iterator<Item = bool> {
    stem.chars().scan(true, |vowel, c| {
        *vowel = matches!(c, 'a' | 'e' | 'i' | 'o' | 'u') || c == 'y' && !*vowel;
        Some(*vowel)
    })
}

fn has_vowel(stem: &str) -> bool {
    vowels(stem).any(|vowel| vowel)
}

/// How often a consonant follows a vowel.
fn measure(stem: &str) -> usize {
    let mut before = false;
    vowels(stem).filter(|&vowel| std::mem::replace(&mut before, vowel) && !vowel).count()
}

/// Whether `stem` ends in a consonant, a vowel and a consonant other than `w`, `x` and `y`.
fn ends_short(stem: &str) -> bool {
    let last_three = vowels(stem).fold([true; 3], |[_, b, c], vowel| [b, c, vowel]);
    last_three == [false, true, false] && !stem.ends_with(['w', 'x', 'y'])
}

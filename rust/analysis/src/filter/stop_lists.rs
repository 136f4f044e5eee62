//! The stop words that go by a name such as `_french_`.

const ENGLISH: &str = "a an and are as at be but by for if in into is it no not of on or such \
    that the their then there these they this to was will with";

/// Snowball's lists. Each has its name, its code among NLTK's edition of them, and the words to add
/// to that and to take from it for the edition that Elasticsearch has.
const SNOWBALL: [(&str, &str, &str, &str); 12] = [
    ("danish", "da", "", ""),
    ("dutch", "nl", "", ""),
    ("finnish", "fi", "tuota tällä", "tallä tuotä"),
    (
        "french",
        "fr",
        "ceci cela celà cet cette ici leurs quel quelle quelles quels sans soi",
        "as aura auras avions ayante ayantes ayants est fût sommes son étante étantes étants été étés",
    ),
    ("german", "de", "unse unsem unsen unses", "dass unsere unserem unseren unseres"),
    ("hungarian", "hu", "első elő először előtt ő ők őket", "elsõ elõ elõször elõtt õ õk õket"),
    ("italian", "it", "", ""),
    ("norwegian", "no", "", ""),
    ("portuguese", "pt", "", "estar haver ser é"),
    ("russian", "ru", "говорил жизнь кажется сегодня сказал сказала сказать человек", ""),
    ("spanish", "es", "sido siendo", "sentid sentida sentidas sentido sentidos siente sintiendo"),
    ("swedish", "sv", "", ""),
];

pub fn find(name: &str) -> Option<Vec<&'static str>> {
    let (words, added, removed) = match name {
        "none" => (Vec::new(), "", ""),
        "english" => (ENGLISH.split(' ').collect(), "", ""),
        "cjk" => (ENGLISH.split(' ').collect(), "s t www", "an"),
        _ => {
            let &(_, code, added, removed) = SNOWBALL.iter().find(|list| list.0 == name)?;
            (stop_words::get(code).to_vec(), added, removed)
        }
    };
    let kept = words.into_iter().filter(|word| removed.split(' ').all(|other| other != *word));
    Some(kept.chain(added.split_whitespace()).collect())
}

/// The names of the stop lists, for an error message.
pub fn names() -> String {
    let names = ["none", "english", "cjk"].into_iter().chain(SNOWBALL.map(|list| list.0));
    names.map(|name| format!("_{name}_")).collect::<Vec<_>>().join(", ")
}

//! Names as people write and read them.

use itertools::Itertools;

/// A symbol's name as the C++ source spelled it, or unchanged if it is not mangled.
pub fn demangle(symbol: &str) -> String {
    // Without the check, a variable called `i` would come out as the type `int`.
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok());
    parsed.flatten().and_then(|parsed| parsed.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}

/// Advice for a `wrong` name: the one of `known` that was probably meant, or else a list of them.
pub fn suggest<S: AsRef<str>>(wrong: &str, known: impl IntoIterator<Item = S>) -> String {
    const MOST_LISTED: usize = 24;
    const SIMILAR: f64 = 0.55;
    let known = known.into_iter().collect_vec();
    let names = || known.iter().map(AsRef::as_ref);
    let likeness = |name: &str| {
        let [wrong, name] = [wrong, name].map(str::to_lowercase);
        // Swapped letters are a likelier slip than a wrong one.
        let is_anagram = wrong.bytes().sorted().eq(name.bytes().sorted());
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if is_anagram { 0.01 } else { 0.0 }
    };
    match names().min_by(|a, b| likeness(b).total_cmp(&likeness(a))) {
        None => "there are none".to_owned(),
        Some(best) if likeness(best) >= SIMILAR => format!("did you mean `{best}`?"),
        Some(_) => {
            let rest = if known.len() > MOST_LISTED { ", ..." } else { "" };
            format!("choose from: {}{rest}", names().take(MOST_LISTED).join(", "))
        }
    }
}

/// Implements serde's traits for a type through its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($ty:ty) => {
        impl serde::Serialize for $ty {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $ty {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// A name that is not one of those that exist.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} `{name}`: {advice}")]
pub struct UnknownName {
    /// The kind of thing that was asked for, such as `target`.
    pub what: &'static str,
    /// What was written.
    pub name: String,
    /// What to write instead.
    pub advice: String,
}

/// The entry of `known` that has that name, in any letter case.
pub fn look_up<T>(
    what: &'static str,
    name: &str,
    known: impl IntoIterator<Item = T> + Clone,
    name_of: impl Fn(&T) -> &str,
) -> Result<T, UnknownName> {
    let found =
        known.clone().into_iter().find(|entry| name_of(entry).eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| {
        let advice = suggest(name, known.into_iter().map(|entry| name_of(&entry).to_owned()));
        UnknownName { what, name: name.to_owned(), advice }
    })
}

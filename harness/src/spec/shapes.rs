//! The shapes that a suite's values take, each with the place where it was written.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use crate::mistake::{Problem, Span};

/// A value, and where it was written.
#[derive(Clone, Debug, Default)]
pub struct At<T> {
    pub value: T,
    pub(crate) span: Span,
}

impl<T> From<T> for At<T> {
    fn from(value: T) -> Self {
        Self { value, span: Span::default() }
    }
}

/// A scalar, as text: a name, a number or an expression.
pub type Text = At<String>;

impl Text {
    /// Splits `flags`, which stand at this place, as a shell would.
    pub(crate) fn words(&self, flags: &str) -> Result<Vec<String>, Problem> {
        shlex::split(flags).ok_or_else(|| self.span.problem("a quote in these flags is not closed"))
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Spanned::deserialize(input)
            .map(|Spanned { value, defined, .. }| Self { value, span: defined.into() })
    }
}

/// A value that may be written in more than one shape. Unlike serde's `untagged`, this keeps the
/// message and the place of a mistake inside it.
#[derive(Clone, Debug, Default)]
pub enum Shape<Map> {
    #[default]
    Null,
    Scalar(String),
    List(Vec<Text>),
    Map(Map),
}

/// The map of a [`Shape`] that has no such form.
#[derive(Clone, Debug, serde::Serialize)]
pub enum NoMap {}

impl<'de> Deserialize<'de> for NoMap {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom("expected a value or a list of values, not a map"))
    }
}

/// A list, or a single value that stands for a list of one.
pub type Many = At<Shape<NoMap>>;

impl Many {
    pub(crate) fn items(&self) -> Result<Vec<Text>, Problem> {
        match &self.value {
            Shape::Scalar(text) => Ok(vec![At { value: text.clone(), span: self.span }]),
            Shape::List(items) if !items.is_empty() => Ok(items.clone()),
            _ => Err(self.span.problem("this needs at least one value")),
        }
    }
}

/// The values of a list that may be left out or empty.
pub(crate) fn listed(given: &Option<Many>) -> Result<Vec<Text>, Problem> {
    match given {
        Some(At { value: Shape::List(items), .. }) => Ok(items.clone()),
        Some(given) => given.items(),
        None => Ok(Vec::new()),
    }
}

impl<'de, Map: Deserialize<'de>> Deserialize<'de> for Shape<Map> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<Map>(PhantomData<Map>);

macro_rules! visit_scalars {
    ($($method:ident($ty:ty) as $format:literal),*) => {$(
        fn $method<E: de::Error>(self, value: $ty) -> Result<Self::Value, E> {
            Ok(Shape::Scalar(format!($format, value)))
        }
    )*};
}

impl<'de, Map: Deserialize<'de>> Visitor<'de> for ShapeVisitor<Map> {
    type Value = Shape<Map>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value, a list or a map")
    }

    visit_scalars!(visit_str(&str) as "{}", visit_bool(bool) as "{}", visit_i64(i64) as "{}", visit_u64(u64) as "{}", visit_f64(f64) as "{:?}");

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        Ok(Shape::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self::Value, A::Error> {
        Map::deserialize(MapAccessDeserializer::new(entries)).map(Shape::Map)
    }
}

/// A list of entries, or a single one that stands for a list of one.
#[derive(Clone, Debug)]
pub struct Entries<T>(pub Vec<At<T>>);

impl<T> Entries<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> FromIterator<T> for Entries<T> {
    fn from_iter<I: IntoIterator<Item = T>>(entries: I) -> Self {
        Self(entries.into_iter().map(At::from).collect())
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let At { value: Unplaced(entries), span } = At::<Unplaced<T>>::deserialize(input)?;
        Ok(Self(entries.unwrap_or_else(|value| vec![At { value, span }])))
    }
}

/// [`Entries`] before a single one has been given its place.
struct Unplaced<T>(Result<Vec<At<T>>, T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Unplaced<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self(Ok(Vec::new())))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Unplaced<T> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of entries")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        T::deserialize(StrDeserializer::new(text)).map(|single| Self(Err(single)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(|entries| Self(Ok(entries)))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Self, A::Error> {
        T::deserialize(MapAccessDeserializer::new(entries)).map(|single| Self(Err(single)))
    }
}

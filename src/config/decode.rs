//! Turns a [`Node`] into a type, converting each scalar to what the type wants: `port: "80"` is a
//! number, and `version: 1.10` is text.
//!
//! No message repeats a value, since any value may be a secret.

use std::fmt::Display;

use serde::de::{
    self, DeserializeSeed, Deserializer, Expected, IntoDeserializer, MapAccess, SeqAccess,
    Unexpected, Visitor,
};

use super::node::{Kind, Member, Node};
use crate::model::nearest;

#[derive(Debug, thiserror::Error)]
#[error("{fault:?}")]
pub(super) struct Error {
    pub(super) fault: Fault,
    pub(super) path: Vec<String>,
}

#[derive(Debug)]
pub(super) enum Fault {
    /// With the next step.
    UnknownKey(String),
    MissingKey(&'static str),
    /// What should be there, as in "a whole number".
    Expected(String),
    Other(String),
}

impl Error {
    fn under(mut self, step: &str) -> Self {
        self.path.insert(0, step.to_owned());
        self
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let path = Vec::new();
        Self { fault, path }
    }
}

fn expected<T>(what: impl Display) -> Result<T, Error> {
    Err(Fault::Expected(what.to_string()).into())
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Fault::Other(message.to_string()).into()
    }

    fn invalid_type(_: Unexpected<'_>, what: &dyn Expected) -> Self {
        Fault::Expected(what.to_string()).into()
    }

    fn invalid_value(_: Unexpected<'_>, what: &dyn Expected) -> Self {
        Fault::Expected(what.to_string()).into()
    }

    fn unknown_variant(_: &str, variants: &'static [&'static str]) -> Self {
        Fault::Expected(format!("one of: {}", variants.join(", "))).into()
    }

    fn unknown_field(key: &str, keys: &'static [&'static str]) -> Self {
        let closest = nearest(key, keys.iter().copied()).or_else(|| {
            let likeness = |known: &&str| strsim::jaro_winkler(key, known);
            let alike = keys.iter().copied().filter(|known| likeness(known) > 0.8);
            alike.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        });
        Fault::UnknownKey(match closest {
            Some(known) => format!("Did you mean {known:?}?"),
            None => format!("The keys here are: {}.", keys.join(", ")),
        })
        .into()
    }

    fn missing_field(key: &'static str) -> Self {
        Fault::MissingKey(key).into()
    }
}

/// The keys that the struct `T` takes, which serde tells only to a deserializer.
pub(super) fn keys_of<T: de::DeserializeOwned>() -> &'static [&'static str] {
    struct Asker<'a>(&'a mut &'static [&'static str]);

    impl<'de> Deserializer<'de> for Asker<'_> {
        type Error = Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            expected("a struct")
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &'static str,
            keys: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Error> {
            *self.0 = keys;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
            unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut keys: &[&str] = &[];
    T::deserialize(Asker(&mut keys)).ok();
    keys
}

/// The spellings of true and false that people use in files and variables.
pub(super) fn parse_switch(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Some(true),
        "false" | "0" | "no" | "off" => Some(false),
        _ => None,
    }
}

impl Node {
    fn text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    /// The scalar as a number, whether it was written as one or as text.
    fn number<T: std::str::FromStr>(&self) -> Option<T> {
        match &self.kind {
            Kind::Scalar { value, .. } if value.is_number() => value.to_string().parse().ok(),
            _ => self.text()?.trim().parse().ok(),
        }
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty, $what:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.number::<$type>().map_or_else(|| expected($what), |number| visitor.$visit(number))
        }
    )*};
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::Scalar { value, .. } => {
                value.clone().deserialize_any(visitor).map_err(de::Error::custom)
            }
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let switch = self.text().and_then(parse_switch);
        switch.map_or_else(|| expected("true or false"), |on| visitor.visit_bool(on))
    }

    whole_numbers! {
        deserialize_u16 visit_u16 u16, "a whole number from 0 to 65535";
        deserialize_u32 visit_u32 u32, "a whole number from 0 to 4294967295";
        deserialize_u64 visit_u64 u64, "a whole number that is not negative";
        deserialize_i64 visit_i64 i64, "a whole number";
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.number::<f64>().filter(|number| number.is_finite());
        number.map_or_else(|| expected("a number"), |number| visitor.visit_f64(number))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) => visitor.visit_str(text),
            None if matches!(self.kind, Kind::Map(_)) => {
                expected("text. Put it in quotes if it holds braces or a colon")
            }
            None => expected("text"),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.kind {
            Kind::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    /// One value serves as a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &self.kind {
            Kind::List(items) => items.as_slice(),
            Kind::Null => &[],
            Kind::Scalar { .. } => std::slice::from_ref(self),
            Kind::Map(_) => return expected("a list, such as [a, b]"),
        };
        visitor.visit_seq(Items(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Members::of(self, |_| true)?)
    }

    /// A known key with no value is as good as absent.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_map(Members::of(self, |member| {
            !matches!(member.node.kind, Kind::Null) || !keys.contains(&member.key.as_str())
        })?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.text().unwrap_or_default().trim();
        let known = variants.iter().find(|name| name.eq_ignore_ascii_case(text));
        visitor.visit_enum(known.copied().unwrap_or(text).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 u8 f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
        ignored_any
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Node>>);

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        let decode = |(index, node): (usize, &Node)| {
            seed.deserialize(node).map_err(|error| error.under(&index.to_string()))
        };
        self.0.next().map(decode).transpose()
    }
}

/// The members still to be read, the next one last.
struct Members<'a>(Vec<&'a Member>);

impl<'a> Members<'a> {
    fn of(node: &'a Node, wanted: impl Fn(&&Member) -> bool) -> Result<Self, Error> {
        match &node.kind {
            Kind::Map(members) => Ok(Self(members.iter().rev().filter(wanted).collect())),
            Kind::Null => Ok(Self(Vec::new())),
            _ => expected("keys with values, such as {key: value}"),
        }
    }
}

impl<'de> MapAccess<'de> for Members<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        let decode = |member: &&Member| {
            seed.deserialize(member.key.as_str().into_deserializer())
                .map_err(|error: Error| error.under(&member.key))
        };
        self.0.last().map(decode).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        let member = self.0.pop().ok_or_else(|| de::Error::custom("a value without a key"));
        member.and_then(|member| {
            seed.deserialize(&member.node).map_err(|error| error.under(&member.key))
        })
    }
}

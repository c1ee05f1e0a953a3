//! A YAML or JSON value that remembers where it came from.

use std::{
    fmt,
    hash::{Hash, Hasher},
    ops::Range,
};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned};

#[derive(Clone)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) place: Place,
}

#[derive(Clone)]
pub(super) enum Kind {
    Null,
    /// `text` is as written, so that `version: 1.10` can stay text. `value` is what YAML made of it.
    Scalar {
        text: String,
        value: Value,
    },
    List(Vec<Node>),
    Map(Vec<Member>),
}

#[derive(Clone)]
pub(super) struct Member {
    pub(super) key: String,
    pub(super) place: Place,
    pub(super) node: Node,
}

#[derive(Clone, PartialEq)]
pub(super) enum Place {
    Bytes(Range<usize>),
    /// Set by this variable, in place of what the file says.
    Variable(&'static str),
    Unknown,
}

impl Place {
    pub(super) fn of(location: &Location) -> Self {
        let span = location.span();
        match (span.byte_offset(), span.byte_len()) {
            (Some(start), Some(length)) => Self::Bytes(start as usize..(start + length) as usize),
            _ => Self::Unknown,
        }
    }
}

impl Kind {
    fn scalar(value: impl Into<Value>) -> Self {
        let value = value.into();
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Self::Scalar { text, value }
    }
}

impl Node {
    pub(super) fn from_json(value: Value, place: &Place) -> Self {
        let node = |value| Self::from_json(value, place);
        let kind = match value {
            Value::Null => Kind::Null,
            Value::Array(items) => Kind::List(items.into_iter().map(node).collect()),
            Value::Object(members) => Kind::Map(
                members
                    .into_iter()
                    .map(|(key, value)| Member { key, place: place.clone(), node: node(value) })
                    .collect(),
            ),
            scalar => Kind::scalar(scalar),
        };
        Self { kind, place: place.clone() }
    }

    /// The child under a map's key or a list's index.
    pub(super) fn child(&self, step: &str) -> Option<&Self> {
        match &self.kind {
            Kind::Map(_) => self.member(step).map(|member| &member.node),
            Kind::List(items) => items.get(step.parse::<usize>().ok()?),
            _ => None,
        }
    }

    pub(super) fn member(&self, key: &str) -> Option<&Member> {
        match &self.kind {
            Kind::Map(members) => members.iter().find(|member| member.key == key),
            _ => None,
        }
    }

    /// Every child with its key or index.
    pub(super) fn children_mut(&mut self) -> Vec<(String, &mut Self)> {
        match &mut self.kind {
            Kind::Map(members) => {
                members.iter_mut().map(|member| (member.key.clone(), &mut member.node)).collect()
            }
            Kind::List(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
            _ => Vec::new(),
        }
    }

    /// Gives `each` the text of every value that stands in the file.
    pub(super) fn each_written(&self, each: &mut impl FnMut(&str)) {
        match &self.kind {
            Kind::Scalar { text, .. } if !matches!(self.place, Place::Variable(_)) => each(text),
            Kind::List(items) => items.iter().for_each(|item| item.each_written(each)),
            Kind::Map(members) => members.iter().for_each(|it| it.node.each_written(each)),
            Kind::Scalar { .. } | Kind::Null => {}
        }
    }

    /// Puts `node` at `path`, making the maps on the way.
    pub(super) fn set(&mut self, path: &[&str], node: Self) {
        let [key, rest @ ..] = path else {
            *self = node;
            return;
        };
        if matches!(self.kind, Kind::Null) {
            self.kind = Kind::Map(Vec::new());
        }
        // Anything but a map is the file's mistake, which decoding reports.
        let Kind::Map(members) = &mut self.kind else {
            return;
        };
        let found = members.iter().position(|member| member.key == *key);
        let index = found.unwrap_or_else(|| {
            members.push(Member {
                key: (*key).to_owned(),
                place: node.place.clone(),
                node: Self::from_json(Value::Null, &node.place),
            });
            members.len() - 1
        });
        members[index].node.set(rest, node);
    }

    /// Removes the map member that holds `path`, and says whether there was one.
    pub(super) fn remove(&mut self, path: &[impl AsRef<str>]) -> bool {
        let [step, rest @ ..] = path else {
            return false;
        };
        let step = step.as_ref();
        let child = self.children_mut().into_iter().find(|(key, _)| key == step);
        let Some((_, child)) = child else {
            return false;
        };
        if child.remove(rest) {
            return true;
        }
        let Kind::Map(members) = &mut self.kind else {
            return false;
        };
        members.retain(|member| member.key != step);
        true
    }

    /// Gives numbers back the text that they had in `source`.
    pub(super) fn restore_numbers(&mut self, source: &str) {
        if let (Kind::Scalar { text, value }, Place::Bytes(span)) = (&mut self.kind, &self.place)
            && value.is_number()
            && let Some(written) = source.get(span.clone())
        {
            written.clone_into(text);
        }
        for (_, child) in self.children_mut() {
            child.restore_numbers(source);
        }
    }
}

/// Of the value alone, wherever it stood.
impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.kind).hash(state);
        match &self.kind {
            Kind::Null => {}
            Kind::Scalar { text, .. } => text.hash(state),
            Kind::List(items) => items.hash(state),
            Kind::Map(members) => {
                members.len().hash(state);
                members.iter().for_each(|member| (&member.key, &member.node).hash(state));
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<Kind>::deserialize(deserializer)?;
        Ok(Self { place: Place::of(&spanned.defined), kind: spanned.value })
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(KindVisitor)
    }
}

struct KindVisitor;

impl<'de> Visitor<'de> for KindVisitor {
    type Value = Kind;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Kind, E> {
        Ok(Kind::Null)
    }

    fn visit_none<E: de::Error>(self) -> Result<Kind, E> {
        Ok(Kind::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Kind, E> {
        Ok(Kind::scalar(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Kind, E> {
        Ok(Kind::scalar(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Kind, E> {
        Ok(Kind::scalar(value))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Kind, E> {
        Ok(Kind::scalar(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Kind, E> {
        Ok(Kind::scalar(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Kind, A::Error> {
        let items = std::iter::from_fn(|| access.next_element().transpose());
        items.collect::<Result<_, _>>().map(Kind::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Kind, A::Error> {
        let mut members = Vec::new();
        while let Some((key, node)) = access.next_entry::<Spanned<String>, Node>()? {
            members.push(Member { place: Place::of(&key.defined), key: key.value, node });
        }
        Ok(Kind::Map(members))
    }
}

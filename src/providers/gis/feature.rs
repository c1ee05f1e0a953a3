//! What a layer holds: features, and the schema of their fields.

use geo::{Coord, CoordsIter, Geometry};
use serde_json::Value;

use super::value::Kind;
use crate::shares::weight;

#[derive(Debug)]
pub(super) struct Schema {
    pub(super) shape: Shape,
    pub(super) fields: Vec<Field>,
}

impl Schema {
    /// The field of this name, in this letter case or else in any.
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.find_among(name, 0..self.fields.len())
    }

    pub(super) fn find_among(
        &self,
        name: &str,
        mut fields: impl Iterator<Item = usize> + Clone,
    ) -> Option<usize> {
        let exact = fields.clone().find(|&field| self.fields[field].name == name);
        exact.or_else(|| fields.find(|&field| self.fields[field].name.eq_ignore_ascii_case(name)))
    }
}

/// What a layer's features are. A table's are `None`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Shape {
    Point,
    Line,
    Polygon,
    Mixed,
    None,
}

#[derive(Debug)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) alias: Option<String>,
    pub(super) kind: Kind,
    /// The codes that a service stores, each with the label that rows show in its place.
    pub(super) codes: Vec<(Value, String)>,
}

#[derive(Debug, Default)]
pub(super) struct Feature {
    /// The fields that were read and are not null.
    pub(super) values: Vec<(usize, Value)>,
    /// In longitude and latitude.
    pub(super) geometry: Option<Geometry>,
}

impl Feature {
    pub(super) fn get(&self, field: usize) -> &Value {
        let found = self.values.iter().find(|(index, _)| *index == field);
        found.map_or(&Value::Null, |(_, value)| value)
    }

    /// About how much memory it takes.
    pub(super) fn weight(&self) -> usize {
        let corners = self.geometry.as_ref().map_or(0, CoordsIter::coords_count);
        size_of::<Self>()
            + corners * size_of::<Coord>()
            + self.values.capacity() * size_of::<(usize, Value)>()
            + self.values.iter().map(|(_, value)| weight::of_value(value)).sum::<usize>()
    }

    /// A field as trimmed text, unless it is blank.
    pub(super) fn text(&self, field: usize) -> Option<String> {
        let text = super::value::text(self.get(field))?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }
}

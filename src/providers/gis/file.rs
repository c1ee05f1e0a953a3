//! A GeoJSON file, indexed in memory.

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, OnceLock},
};

use async_trait::async_trait;
use futures_util::FutureExt;
use geo::{BoundingRect, CoordsIter, Geometry, Rect};
use indexmap::IndexMap;
use rstar::{
    AABB, RTree,
    primitives::{GeomWithData, Rectangle},
};
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, value::RawValue};

use super::{
    feature::{Feature, Field, Schema, Shape},
    layer::{Layer, Search, Selection},
    place,
    summary::Summary,
    value::{self, Key, Kind},
};
use crate::{
    config::{Problem, read_text},
    model::{Error, Object},
    shares::{Queue, Share, Slot},
};

/// How many features are tested before other calls get a turn.
const STRIDE: usize = 2048;

/// How many long searches of one layer go on at once. Each keeps a list as long as the layer.
const LONG_SEARCHES: usize = 8;

const CONVERT: &str =
    "Export it as GeoJSON in WGS 84, as with `ogr2ogr -f GeoJSON -t_srs EPSG:4326`.";

pub(super) struct FileLayer {
    schema: Schema,
    features: Vec<Arc<Feature>>,
    by_place: RTree<GeomWithData<Rectangle<[f64; 2]>, usize>>,
    /// For each field, built when it is first searched by.
    by_value: Vec<OnceLock<HashMap<Key, Vec<usize>>>>,
    long_searches: Queue,
}

#[derive(Deserialize)]
#[serde(expecting = "a FeatureCollection")]
struct Collection<'a> {
    /// Parsed one at a time, since all of them at once would take several times the memory.
    #[serde(borrow)]
    features: Vec<&'a RawValue>,
    #[serde(default)]
    crs: Value,
}

#[derive(Deserialize)]
#[serde(expecting = "a Feature")]
struct Member {
    properties: Option<Object>,
    #[serde(default, deserialize_with = "unquoted")]
    geometry: Option<geojson::Geometry>,
    /// Only in Esri's own JSON, which is easily saved in GeoJSON's place.
    attributes: Option<de::IgnoredAny>,
}

/// A geometry whose coordinates may be in quotes, as a converted spreadsheet has them.
fn unquoted<'de, D: Deserializer<'de>>(from: D) -> Result<Option<geojson::Geometry>, D::Error> {
    fn unquote(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(unquote),
            Value::Object(members) => members.values_mut().for_each(unquote),
            Value::String(_) => {
                *value = value::real(value).map_or_else(|| value.take(), Value::from)
            }
            _ => {}
        }
    }
    let mut geometry = Value::deserialize(from)?;
    unquote(&mut geometry);
    serde_json::from_value(geometry).map_err(de::Error::custom)
}

impl FileLayer {
    pub(super) fn read(file: &Path) -> Result<Self, Problem> {
        Self::parse(&read_text(file)?).map_err(|problem| problem.in_file(file))
    }

    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Problem::new(format!("This is not a GeoJSON FeatureCollection: {cause}.")).help(CONVERT)
        };
        let collection: Collection = serde_json::from_str(text).map_err(|error| invalid(&error))?;
        check_projection(&collection.crs)?;

        // A field's kind is unknown until it has a value.
        let mut kinds = IndexMap::<String, Option<Kind>>::new();
        let mut features = Vec::new();
        for (member, count) in collection.features.into_iter().zip(1..) {
            let member: Member = serde_json::from_str(member.get())
                .map_err(|error| invalid(&format_args!("{error} of feature {count}")))?;
            if member.attributes.is_some() && member.properties.is_none() {
                return Err(invalid(&"its features have `attributes`, as Esri JSON does"));
            }
            let geometry = member.geometry.map(|it| geometry(&it.value, count));
            let mut feature = Feature { geometry: geometry.transpose()?.flatten(), values: vec![] };
            for (name, value) in member.properties.into_iter().flatten() {
                let (entry, value) = (kinds.entry(name), value::tidy(value));
                let index = entry.index();
                widen(entry.or_default(), &value);
                feature.values.extend((!value.is_null()).then_some((index, value)));
            }
            feature.values.shrink_to_fit();
            features.push(feature);
        }
        let field = |(name, kind): (String, Option<Kind>)| Field {
            name,
            alias: None,
            kind: kind.unwrap_or(Kind::String),
            codes: Vec::new(),
        };
        let schema =
            Schema { shape: shape(&features), fields: kinds.into_iter().map(field).collect() };
        Ok(Self::index(schema, features))
    }

    fn index(schema: Schema, mut features: Vec<Feature>) -> Self {
        for (field, value) in features.iter_mut().flat_map(|feature| &mut feature.values) {
            let text = value.as_str().unwrap_or_default();
            match schema.fields[*field].kind {
                Kind::String => {}
                _ if is_blank(value) => *value = Value::Null,
                Kind::Date if text.ends_with('Z') => {
                    *value = value::parse_date(text).map(value::show_date).into();
                }
                _ => {}
            }
        }
        let boxes = features.iter().enumerate().filter_map(|(index, feature)| {
            let bounds = envelope(feature.geometry.as_ref()?.bounding_rect()?);
            Some(GeomWithData::new(Rectangle::from_aabb(bounds), index))
        });
        Self {
            long_searches: Queue::new(LONG_SEARCHES),
            by_place: RTree::bulk_load(boxes.collect()),
            by_value: schema.fields.iter().map(|_| OnceLock::new()).collect(),
            features: features.into_iter().map(Arc::new).collect(),
            schema,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    /// A value of a text field that seems to hold dates in some form other than ISO 8601's.
    pub(super) fn unread_date(&self, field: usize) -> Option<String> {
        let is_date = |text: &String| {
            ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y", "%d-%b-%Y"]
                .iter()
                .any(|form| jiff::civil::Date::strptime(form, text).is_ok())
        };
        let mut values = self.features.iter().filter_map(|feature| feature.text(field));
        values.next().filter(|first| is_date(first) && values.all(|other| is_date(&other)))
    }

    /// The features that may match, in the file's order.
    fn candidates(&self, search: &Search) -> Vec<usize> {
        let mut found: Vec<_> = if let Some(place) = search.bounds() {
            let boxes = self.by_place.locate_in_envelope_intersecting(envelope(place.bounds()));
            boxes.map(|it| it.data).collect()
        } else if let Some((field, keys)) = search.filter.required() {
            let index = self.by_value[field].get_or_init(|| self.index_values(field));
            keys.iter().filter_map(|key| index.get(key)).flatten().copied().collect()
        } else {
            (0..self.features.len()).collect()
        };
        found.sort_unstable();
        found.dedup();
        found
    }

    fn index_values(&self, field: usize) -> HashMap<Key, Vec<usize>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for (position, feature) in self.features.iter().enumerate() {
            if let Some(key) = Key::of(feature.get(field), self.schema.fields[field].kind) {
                index.entry(key).or_default().push(position);
            }
        }
        index
    }

    /// The candidates, and a slot if they are many. A search that waits for one keeps no list.
    async fn begin(&self, search: &Search) -> (Vec<usize>, Option<Slot>) {
        let (candidates, share) = (self.candidates(search), Share::current());
        if candidates.len() <= STRIDE {
            return (candidates, None);
        }
        if let Some(slot) = self.long_searches.enter(&share).now_or_never() {
            return (candidates, Some(slot));
        }
        drop(candidates);
        let slot = self.long_searches.enter(&share).await;
        (self.candidates(search), Some(slot))
    }

    async fn matches(&self, search: &Search) -> Vec<Arc<Feature>> {
        let ((candidates, _slot), mut matches) = (self.begin(search).await, Vec::new());
        for stride in candidates.chunks(STRIDE) {
            let features = stride.iter().map(|&index| &self.features[index]);
            matches.extend(features.filter(|it| search.accepts(it)).cloned());
            if stride.len() == STRIDE {
                tokio::task::yield_now().await;
            }
        }
        matches
    }
}

#[async_trait]
impl Layer for FileLayer {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    async fn select(&self, selection: &Selection) -> Result<Vec<Arc<Feature>>, Error> {
        Ok(selection.page(self.matches(&selection.search).await))
    }

    async fn count(&self, search: &Search) -> Result<usize, Error> {
        Ok(self.matches(search).await.len())
    }

    async fn summarize(
        &self,
        search: &Search,
        summary: &Summary,
    ) -> Result<Vec<Vec<Value>>, Error> {
        Ok(summary.of(&self.matches(search).await, &self.schema))
    }
}

fn envelope(rect: Rect) -> AABB<[f64; 2]> {
    AABB::from_corners(rect.min().into(), rect.max().into())
}

/// NAD 83 (4269) and ETRS 89 (4258) are degrees too, and within two meters of WGS 84.
fn check_projection(crs: &Value) -> Result<(), Problem> {
    let properties = &crs["properties"];
    let Some(name) = value::text(&properties["name"]).or(value::text(&properties["code"])) else {
        return Ok(());
    };
    let code = name.rsplit([':', '/']).next().unwrap_or_default().to_uppercase();
    if ["CRS84", "CRS84H", "CRS83", "4326", "4979", "4269", "4258"].contains(&code.as_str()) {
        return Ok(());
    }
    let message = format!("This file is in the projection {name}, not in longitude and latitude.");
    Err(Problem::new(message).help(CONVERT))
}

/// An empty geometry counts as none.
fn geometry(shape: &geojson::GeometryValue, count: usize) -> Result<Option<Geometry>, Problem> {
    let broken = |cause: &dyn std::fmt::Display| {
        Problem::new(format!("The geometry of feature {count} is broken: {cause}.")).help(CONVERT)
    };
    let positions = positions(shape);
    if positions.iter().all(|position| position.is_empty()) {
        return Ok(None);
    }
    // The conversion would panic.
    if positions.iter().any(|position| position.len() < 2) {
        return Err(broken(&"a position needs a longitude and a latitude"));
    }
    let geometry = Geometry::try_from(shape).map_err(|error| broken(&error))?;
    let Some(stray) = geometry.coords_iter().find(|&coord| !place::on_earth(coord)) else {
        return Ok(Some(geometry));
    };
    let cause = if place::on_earth((stray.y, stray.x).into()) {
        "latitude comes before longitude"
    } else {
        "the file is in another projection"
    };
    Err(Problem::new(format!(
        "Feature {count} lies at [{}, {}], which is no longitude and latitude: {cause}.",
        stray.x, stray.y
    ))
    .help(CONVERT))
}

fn positions(shape: &geojson::GeometryValue) -> Vec<&geojson::Position> {
    use geojson::GeometryValue::*;
    match shape {
        Point { coordinates } => vec![coordinates],
        MultiPoint { coordinates } | LineString { coordinates } => coordinates.iter().collect(),
        MultiLineString { coordinates } | Polygon { coordinates } => {
            coordinates.iter().flatten().collect()
        }
        MultiPolygon { coordinates } => coordinates.iter().flatten().flatten().collect(),
        GeometryCollection { geometries } => {
            geometries.iter().flat_map(|part| positions(&part.value)).collect()
        }
    }
}

fn shape(features: &[Feature]) -> Shape {
    let shapes = features.iter().filter_map(|it| it.geometry.as_ref()).map(|it| match it {
        Geometry::Point(_) | Geometry::MultiPoint(_) => Shape::Point,
        Geometry::LineString(_) | Geometry::MultiLineString(_) => Shape::Line,
        Geometry::Polygon(_) | Geometry::MultiPolygon(_) => Shape::Polygon,
        _ => Shape::Mixed,
    });
    let common = shapes.reduce(|this, that| if this == that { this } else { Shape::Mixed });
    common.unwrap_or(if features.is_empty() { Shape::Mixed } else { Shape::None })
}

/// A spreadsheet's empty cell, which says nothing of its column's kind.
fn is_blank(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Makes `kind` fit `value` too.
fn widen(kind: &mut Option<Kind>, value: &Value) {
    let own = match value {
        _ if value.is_null() || is_blank(value) || *kind == Some(Kind::String) => return,
        Value::Bool(_) => Kind::Boolean,
        Value::Number(number) if number.is_f64() => Kind::Number,
        Value::Number(_) => Kind::Integer,
        Value::String(text) if value::is_numeral(text) => Kind::Numeral,
        Value::String(text) if value::parse_date(text).is_some() => Kind::Date,
        _ => Kind::String,
    };
    *kind = Some(match kind.unwrap_or(own) {
        known if known == own => own,
        Kind::Numeral if own.is_numeric() => Kind::Numeral,
        known if known.is_numeric() && own == Kind::Numeral => Kind::Numeral,
        known if known.is_numeric() && own.is_numeric() => Kind::Number,
        _ => Kind::String,
    });
}

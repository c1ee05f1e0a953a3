//! Esri's JSON geometries.

use geo::{
    Area, Contains, Coord, Geometry, Intersects, LineString, MapCoords, MultiLineString,
    MultiPolygon, Point, Polygon, Winding,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{model::Error, providers::gis::place};

/// A position may carry a height and a measure, either of them null.
type Position = Vec<Option<f64>>;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct EsriGeometry {
    /// An empty point has null or "NaN" here.
    x: Value,
    y: Value,
    points: Vec<Position>,
    paths: Vec<Vec<Position>>,
    rings: Vec<Vec<Position>>,
}

impl EsriGeometry {
    /// `wkid` is the projection that the reply says it is in.
    pub(super) fn read(&self, wkid: Option<i64>) -> Result<Option<Geometry>, Error> {
        use geo::CoordsIter;
        let geometry = match wkid {
            Some(3857 | 102_100 | 102_113) => self.shape().map(|it| it.map_coords(from_mercator)),
            _ => self.shape(),
        };
        if geometry.as_ref().is_some_and(|it| !it.coords_iter().all(place::on_earth)) {
            return Err(Error::failed(
                "ArcGIS answered in another projection than the longitude and latitude asked for. \
                 Leave out near, bbox and include_geometry.",
            ));
        }
        Ok(geometry)
    }

    fn shape(&self) -> Option<Geometry> {
        if let Some(point) = self.x.as_f64().zip(self.y.as_f64()) {
            return Some(Point::from(point).into());
        }
        let points = line(&self.points).into_points();
        let mut paths: Vec<_> = self.paths.iter().map(|path| line(path)).collect();
        let mut polygons = polygons(self.rings.iter().map(|ring| line(ring)));
        match (points.len(), paths.len(), polygons.len()) {
            (1.., _, _) => Some(Geometry::MultiPoint(points.into())),
            (_, 1, _) => paths.pop().map(Geometry::from),
            (_, 2.., _) => Some(MultiLineString::new(paths).into()),
            (_, _, 2..) => Some(MultiPolygon::new(polygons).into()),
            _ => polygons.pop().map(Geometry::from),
        }
    }
}

fn line(positions: &[Position]) -> LineString {
    let coord = |position: &Position| match position[..] {
        [Some(x), Some(y), ..] => Some(Coord { x, y }),
        _ => None,
    };
    positions.iter().filter_map(coord).collect()
}

/// Outer rings run clockwise and holes the other way, in one list and in any order. A hole
/// belongs to the smallest outer ring around it, and is an outer ring itself if there is none.
fn polygons(rings: impl Iterator<Item = LineString>) -> Vec<Polygon> {
    let rings = rings.filter(|ring| ring.0.len() >= 3).map(|ring| Polygon::new(ring, Vec::new()));
    let (outers, holes): (Vec<_>, Vec<_>) = rings.partition(|it| !it.exterior().is_ccw());
    let mut polygons = outers.clone();
    for hole in holes {
        let ring = hole.exterior();
        // A hole may touch its outer ring, and an island may touch the hole that it lies in.
        let around = outers.iter().enumerate().filter(|(_, outer)| {
            let clear = ring.coords().find(|coord| !outer.exterior().intersects(*coord));
            clear.is_none_or(|coord| outer.contains(coord))
        });
        match around.min_by(|(_, a), (_, b)| a.unsigned_area().total_cmp(&b.unsigned_area())) {
            Some((index, _)) => polygons[index].interiors_push(ring.clone()),
            None => polygons.push(hole),
        }
    }
    polygons
}

fn from_mercator(Coord { x, y }: Coord) -> Coord {
    const RADIUS: f64 = 6_378_137.0;
    Coord { x: (x / RADIUS).to_degrees(), y: (y / RADIUS).sinh().atan().to_degrees() }
}

//! Points, boxes and circles in longitude and latitude.

use geo::{
    Closest, ClosestPoint, Coord, Distance, Geodesic, Geometry, Intersects, MapCoords, Orient,
    Point, Rect, orient::Direction,
};

use crate::model::Error;

/// A degree of latitude is never shorter, nor is one of longitude at the equator.
pub(super) const METERS_PER_DEGREE: f64 = 110_574.0;

#[derive(Debug, Clone, Copy)]
pub(super) enum Place {
    Point(Point),
    Box(Rect),
}

impl Place {
    pub(super) fn bounds(self) -> Rect {
        match self {
            Self::Point(point) => Rect::new(point, point),
            Self::Box(rect) => rect,
        }
    }

    pub(super) fn touches(self, geometry: &Geometry) -> bool {
        match self {
            Self::Point(point) => geometry.intersects(&point),
            Self::Box(rect) => geometry.intersects(&rect),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Circle {
    pub(super) center: Point,
    pub(super) meters: f64,
}

impl Circle {
    /// A box around the circle, cut off at the poles and the 180th meridian.
    pub(super) fn bounds(self) -> Rect {
        let (lon, lat) = self.center.x_y();
        let high = self.meters / METERS_PER_DEGREE;
        let wide = high / (lat.abs() + high).min(90.0).to_radians().cos();
        Rect::new(
            ((lon - wide).max(-180.0), (lat - high).max(-90.0)),
            ((lon + wide).min(180.0), (lat + high).min(90.0)),
        )
    }

    /// Meters from the center to the nearest part of `geometry`, on the WGS 84 ellipsoid.
    pub(super) fn distance(self, geometry: &Geometry) -> Option<f64> {
        // Which part is nearest shows on a plane where a step east is as long as a step north.
        let scale = self.center.y().to_radians().cos();
        let flatten = |Coord { x, y }| Coord { x: x * scale, y };
        match geometry.map_coords(flatten).closest_point(&self.center.map_coords(flatten)) {
            Closest::Intersection(_) => Some(0.0),
            Closest::SinglePoint(it) => {
                Some(Geodesic.distance(self.center, Point::new(it.x() / scale, it.y())))
            }
            Closest::Indeterminate => None,
        }
    }

    pub(super) fn touches(self, geometry: &Geometry) -> bool {
        self.distance(geometry).is_some_and(|meters| meters <= self.meters)
    }
}

pub(super) fn on_earth(Coord { x, y }: Coord) -> bool {
    // A world map may pass the 180th meridian by a rounding error.
    x.abs() <= 180.000_001 && y.abs() <= 90.000_001
}

/// A caller's coordinates as a point.
pub(super) fn point(lat: f64, lon: f64) -> Result<Point, Error> {
    if lat.abs() <= 90.0 && lon.abs() <= 180.0 {
        return Ok(Point::new(lon, lat));
    }
    let advice = if lon.abs() <= 90.0 && lat.abs() <= 180.0 {
        format!("They look swapped: try lat {lon:?} and lon {lat:?}.")
    } else {
        "Give decimal degrees (WGS 84), not feet or meters.".to_owned()
    };
    Err(Error::invalid_arguments(format!(
        "lat {lat:?} and lon {lon:?} are out of range: latitude runs from -90 to 90, and longitude \
         from -180 to 180. {advice}"
    )))
}

/// GeoJSON as RFC 7946 has it, with outer rings counterclockwise, whichever way they were stored.
pub(super) fn to_geojson(geometry: &Geometry) -> geojson::Geometry {
    let value: geojson::GeometryValue = match geometry {
        Geometry::Polygon(polygon) => (&polygon.orient(Direction::Default)).into(),
        Geometry::MultiPolygon(polygons) => (&polygons.orient(Direction::Default)).into(),
        other => other.into(),
    };
    geojson::Geometry::new(value)
}

//! What a service holds, for whoever is about to choose from it.

use url::Url;

use super::{
    catalog::{self, Entry},
    metadata::{Described, Metadata},
    service::{Failure, Service},
};
use crate::config::{Problem, gis::GisSettings, settings::CacheSettings};

pub(crate) struct Outline {
    pub(crate) id: u32,
    pub(crate) name: String,
    /// Each name, and its alias.
    pub(crate) fields: Vec<(String, String)>,
}

/// Every layer and table of the service at `url`, or `only` that one.
pub(crate) async fn outlines(
    url: &Url,
    settings: &GisSettings,
    only: Option<u32>,
) -> Result<Vec<Outline>, Problem> {
    let service = Service::new(url, settings, &CacheSettings::default())?;
    let entries = catalog::entries(&service).await.map_err(Problem::of)?;
    let mut outlines = Vec::new();
    for Entry { id, name } in entries.into_iter().filter(|it| only.is_none_or(|id| it.id == id)) {
        let fields = match service.get::<Described>(&id.to_string(), &[]).await {
            Ok((described, _)) => Metadata::from(described).schema.fields,
            // A group of layers, or an image.
            Err(Failure::Rejected(_)) => Vec::new(),
            Err(Failure::Other(error)) => return Err(Problem::of(error)),
        };
        let fields = fields.into_iter().map(|it| (it.name, it.alias.unwrap_or_default())).collect();
        outlines.push(Outline { id, name, fields });
    }
    Ok(outlines)
}

//! The layers and tables that a service lists.

use serde::Deserialize;

use super::service::Service;
use crate::model::Error;

#[derive(Deserialize)]
struct Catalog {
    layers: Option<Vec<Entry>>,
    tables: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    pub(super) id: u32,
    pub(super) name: String,
}

pub(super) async fn entries(service: &Service) -> Result<Vec<Entry>, Error> {
    let (Catalog { layers, tables }, _) = service.get("", &[]).await?;
    Ok(layers.into_iter().chain(tables).flatten().collect())
}

//! The map tools, over ArcGIS services and GeoJSON files.
//!
//! [`contract`] is what a model reads. [`query`] and [`zoning`] answer it, through a [`policy`]
//! that says which layers and fields exist, from a [`layer::Layer`]: [`file`] or [`arcgis`].

mod address;
mod arcgis;
mod contract;
mod feature;
mod file;
mod filter;
mod kept;
mod layer;
mod place;
mod policy;
mod query;
mod startup;
mod summary;
mod value;
mod zoning;

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use self::{policy::Atlas, query::Query, startup::Startup, zoning::Zoning};
use crate::{
    config::Problems,
    model::{Error, Output, Tool, ToolSpec},
    tools::Setup,
};

#[derive(Deserialize)]
struct Nothing {}

#[derive(Deserialize)]
struct OfLayer {
    layer: String,
}

#[derive(Deserialize)]
struct AtAddress {
    address: String,
}

#[derive(Deserialize)]
struct AtPoint {
    lat: f64,
    lon: f64,
}

/// The map tools, if `gis` is set.
pub(crate) async fn tools(setup: &Setup, problems: &mut Problems) -> Vec<Arc<dyn Tool>> {
    let (config, purpose) = (&*setup.config, setup.purpose);
    let Some(settings) = &config.settings.gis else {
        return Vec::new();
    };
    let atlas = Arc::new(Startup { config, settings, purpose, problems }.open().await);
    let limits = &config.settings.limits;
    let (rows, bytes) = (limits.rows.get(), limits.result_bytes.get());
    let scoped = |spec: ToolSpec| spec.scopes(&settings.scopes);

    let mut tools = vec![
        tool(scoped(contract::list_layers()), &atlas, list),
        tool(scoped(contract::describe_layer()), &atlas, describe),
        tool(
            scoped(contract::query_features(rows)),
            &atlas,
            move |atlas, query: Query| async move {
                query.run(&*atlas.view(&query.layer).await?, bytes).await
            },
        ),
    ];
    if let Some(settings) = &settings.zoning {
        let zoning = Arc::new(Zoning::new(atlas, settings.clone()));
        if settings.addresses.is_some() {
            tools.push(tool(scoped(contract::lookup_zoning_by_address()), &zoning, by_address));
        }
        tools.push(tool(scoped(contract::lookup_zoning_by_coordinates()), &zoning, by_coordinates));
    }
    tools
}

fn tool<S, A, R>(
    spec: ToolSpec,
    state: &Arc<S>,
    run: impl Fn(Arc<S>, A) -> R + Send + Sync + 'static,
) -> Arc<dyn Tool>
where
    S: Send + Sync + 'static,
    A: DeserializeOwned,
    R: Future<Output = Result<Value, Error>> + Send + 'static,
{
    let state = Arc::clone(state);
    Arc::new(spec.run(move |call| {
        let running = call.parse().map(|arguments| run(Arc::clone(&state), arguments));
        async move { running?.await.map(Output::from) }
    }))
}

async fn list(atlas: Arc<Atlas>, _: Nothing) -> Result<Value, Error> {
    Ok(atlas.list().await)
}

async fn describe(atlas: Arc<Atlas>, OfLayer { layer }: OfLayer) -> Result<Value, Error> {
    Ok(atlas.view(&layer).await?.describe())
}

async fn by_address(zoning: Arc<Zoning>, at: AtAddress) -> Result<Value, Error> {
    zoning.by_address(&at.address).await
}

async fn by_coordinates(zoning: Arc<Zoning>, at: AtPoint) -> Result<Value, Error> {
    zoning.by_coordinates(at.lat, at.lon).await
}

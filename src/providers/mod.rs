//! What fills the catalog.

pub(crate) mod folder;
pub(crate) mod gis;
pub(crate) mod profile;
pub(crate) mod todo;

//! What becomes of a script file in a build without the `scripts` feature.

use std::path::{Path, PathBuf};

use crate::{
    config::{Problem, Problems},
    providers::inputs::Inputs,
    tools::{Loaded, Setup},
};

pub(super) struct ScriptFiles;

impl ScriptFiles {
    pub(super) fn new(_: &Setup, _: Option<PathBuf>) -> Self {
        Self
    }

    pub(super) fn reopen(&self, _: &Setup) -> Self {
        Self
    }

    pub(super) async fn read(
        &self,
        path: &Path,
        _: &Setup,
        _: &mut Inputs,
    ) -> Result<Loaded, Problems> {
        Err(Problem::lacks_feature("A script tool", "scripts").in_file(path).into())
    }
}

//! `tools/**/*.tool.ts` and `.js`.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use tokio::sync::Semaphore;

use crate::{
    config::{Problems, Stamp},
    providers::inputs::Inputs,
    tools::{Loaded, Setup, script::Scripts},
};

/// Loading a script takes a process.
const AT_ONCE: usize = 4;

pub(super) struct ScriptFiles {
    scripts: Scripts,
    slots: Semaphore,
}

impl ScriptFiles {
    pub(super) fn new(setup: &Setup, worker: Option<PathBuf>) -> Self {
        Self { scripts: Scripts::new(setup.clone(), worker), slots: Semaphore::new(AT_ONCE) }
    }

    pub(super) fn reopen(&self, setup: &Setup) -> Self {
        Self { scripts: self.scripts.reopen(setup.clone()), slots: Semaphore::new(AT_ONCE) }
    }

    pub(super) async fn read(
        &self,
        path: &Path,
        setup: &Setup,
        inputs: &mut Inputs,
    ) -> Result<Loaded, Problems> {
        let _slot = self.slots.acquire().await;
        let began = SystemTime::now();
        let loaded = self.scripts.load(path).await?;
        inputs.keys(&setup.config, &["scripts", "limits.result_bytes"]);
        loaded
            .imports
            .iter()
            .for_each(|import| inputs.stamped(Stamp::after_reading(import, began)));
        Ok(loaded)
    }
}

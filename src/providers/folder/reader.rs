//! Reads each file in a task of its own, so that a slow one holds up no other.

use std::{path::Path, sync::Arc};

use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Version,
    files::{FileKind, Stamp},
    prompt, resource, tool,
};
use crate::{
    config::{Problem, Problems},
    tools::{Setup, script::Scripts},
};

/// Loading a script takes a process, and checking a statement takes a connection.
const SCRIPTS_AT_ONCE: usize = 4;
const DECLARED_AT_ONCE: usize = 8;

pub(super) struct Reader {
    setup: Setup,
    scripts: Scripts,
    script_slots: Semaphore,
    declared_slots: Semaphore,
}

pub(super) struct Reading {
    task: AbortOnDropHandle<Result<Version, Problems>>,
    stamp: Stamp,
}

impl Reader {
    pub(super) fn new(setup: Setup, scripts: Scripts) -> Arc<Self> {
        Arc::new(Self {
            setup,
            scripts,
            script_slots: Semaphore::new(SCRIPTS_AT_ONCE),
            declared_slots: Semaphore::new(DECLARED_AT_ONCE),
        })
    }

    pub(super) fn start(self: &Arc<Self>, path: &Path, kind: FileKind) -> Reading {
        // Stamped first, so that a change made while the file is being read is seen next time.
        let (reader, stamp, path) = (Arc::clone(self), Stamp::of(path), path.to_owned());
        let task = tokio::spawn(async move { reader.read(&path, kind).await });
        Reading { task: AbortOnDropHandle::new(task), stamp }
    }

    async fn read(&self, path: &Path, kind: FileKind) -> Result<Version, Problems> {
        Ok(match kind {
            FileKind::Declared => {
                let _slot = self.declared_slots.acquire().await;
                tool::version(path, Box::pin(tool::read(path, &self.setup)).await?)?
            }
            FileKind::Script => {
                let _slot = self.script_slots.acquire().await;
                tool::version(path, Box::pin(self.scripts.load(path)).await?)?
            }
            FileKind::Prompt => prompt::read(path)?,
            FileKind::Resource => resource::read(path, &self.setup.config)?,
        })
    }
}

impl Reading {
    pub(super) fn is_current(&self) -> bool {
        self.stamp.stands()
    }

    pub(super) async fn finish(&mut self) -> Result<Version, Problems> {
        let mut version = (&mut self.task).await.map_err(|error| {
            Problem::new(format!("Reading a file failed: {error}.")).help("Please report this bug.")
        })??;
        version.stamps.push(self.stamp.clone());
        Ok(version)
    }
}

//! Tools written in TypeScript or JavaScript.
//!
//! Each call is lent a worker of the [sandbox](crate::sandbox), which is killed if the call is
//! dropped. The server serves what the script asks of `ctx`.

mod context;
mod fetch;
mod integers;
mod spec;
mod sql;
mod tool;

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use self::{
    spec::{Declared, SETTINGS},
    tool::ScriptTool,
};
use super::{Loaded, Setup};
use crate::{
    config::{Problem, Problems},
    sandbox::{Pool, Script, Worker, wire::Export},
};

/// `doorkeep.d.ts`, which tells an editor what a script can use.
pub(crate) const TYPES: &str = include_str!("doorkeep.d.ts");

/// Loads the script tools of one folder, which share its workers.
#[derive(Clone)]
pub(crate) struct Scripts {
    setup: Setup,
    pool: Arc<Pool>,
    /// The files that ran out of time. Each reload tries a broken file again, and must not wait
    /// for these every time.
    stalled: Arc<Mutex<HashMap<PathBuf, Stall>>>,
}

/// A stall may have been the machine's fault, so the same text is tried again after this long.
const STALL_MEMORY: Duration = Duration::from_secs(60);

struct Stall {
    /// When each of the script's files had been saved.
    saved: Vec<SystemTime>,
    at: Instant,
}

impl Scripts {
    /// `worker` is the program to start as a worker, in place of the current one. None is started
    /// until a script is loaded.
    pub(crate) fn new(setup: Setup, worker: Option<PathBuf>) -> Self {
        Self { pool: Pool::new(&setup.config.settings, worker), setup, stalled: Arc::default() }
    }

    /// For new settings. The workers are kept, unless their own settings have changed.
    pub(crate) fn reopen(&self, setup: Setup) -> Self {
        let pool = self.pool.reopen(&setup.config.settings);
        let timeout = |setup: &Setup| setup.config.settings.scripts.load_timeout.0;
        let is_same = timeout(&setup) == timeout(&self.setup);
        let stalled = if is_same { Arc::clone(&self.stalled) } else { Arc::default() };
        Self { setup, pool, stalled }
    }

    /// Builds the tool of a file. It keeps the code that it was built from, whatever is saved later.
    pub(crate) async fn load(&self, path: &Path) -> Result<Loaded, Problems> {
        let worker = self.pool.take(None).await;
        let mut worker = worker.map_err(|error| Problem::new(error.message()).in_file(path))?;
        let inspected = self.inspect(&mut worker, path).await;
        self.pool.give_back(worker);

        let (script, export) = inspected?;
        let Declared { spec, tests, access, warnings } =
            Declared::read(&script, export, &self.setup)?;
        access.prepare().await;
        Ok(Loaded {
            imports: script.imports(),
            tools: vec![Arc::new(ScriptTool {
                spec,
                script,
                access,
                pool: Arc::clone(&self.pool),
            })],
            tests,
            warnings,
        })
    }

    async fn inspect(
        &self,
        worker: &mut Worker,
        path: &Path,
    ) -> Result<(Script, Export), Problems> {
        let config = &self.setup.config;
        let folder = config.folder.as_deref().or(path.parent()).unwrap_or(Path::new(""));
        let limit = config.settings.scripts.load_timeout.0;
        let deadline = Instant::now() + limit;
        let too_slow = || {
            let limit = humantime::format_duration(limit);
            Problem::new(format!("This file did not finish loading within {limit}."))
                .help("Move slow work from its top level into the handler, and save it again.")
                .in_file(path)
        };

        let script = timeout_at(deadline, Script::compile(worker, folder, path)).await;
        let script = script.map_err(|_| too_slow())??;
        let saved = script.saved();
        self.stalled.lock().retain(|_, stall| stall.at.elapsed() < STALL_MEMORY);
        if self.stalled.lock().get(path).is_some_and(|stall| stall.saved == saved) {
            return Err(too_slow().into());
        }
        let Ok(export) = timeout_at(deadline, script.describe(worker, &SETTINGS)).await else {
            self.stalled.lock().insert(path.to_owned(), Stall { saved, at: Instant::now() });
            return Err(too_slow().into());
        };
        Ok((script, export?))
    }
}

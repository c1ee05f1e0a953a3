//! Live reload.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use notify::{Event, RecursiveMode, Watcher};
use tokio::sync::Notify;

use super::{Project, files};

/// An editor saves in several steps. They are given this long to finish.
pub(super) const SETTLE: Duration = Duration::from_millis(150);

/// How long the other files wait for a slow one.
const PATIENCE: Duration = Duration::from_millis(400);

/// How often to look without being told: while a file is broken, or the system cannot watch.
const RETRY: Duration = Duration::from_millis(750);

/// Reloads `project` whenever its folder changes, until the future is dropped.
pub(crate) async fn watch(project: Arc<Project>) {
    let Some(folder) = project.gate.config.folder.clone() else { return };
    let changed = Arc::new(Notify::new());
    let (signal, top) = (Arc::clone(&changed), std::path::absolute(&folder).unwrap_or_default());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        if event.is_err() || event.is_ok_and(|event| matters(&event, &top)) {
            signal.notify_one();
        }
    });
    loop {
        // Folders come and go, and so do imports. Watching one again does no harm.
        let watching = watcher.as_mut().is_ok_and(|it| arm(it, &folder, &project).is_ok());
        let version = project.gate.catalog().version;
        for problem in project.refresh(PATIENCE).await.iter() {
            tracing::error!(problem = ?problem.to_string(), "a file was not reloaded");
        }
        if project.gate.catalog().version != version {
            tracing::info!("reloaded");
            continue;
        }
        let must_look = !watching || project.is_unsettled().await;
        tokio::select! {
            () = changed.notified() => tokio::time::sleep(SETTLE).await,
            () = tokio::time::sleep(RETRY), if must_look => {}
        }
    }
}

/// The top of the folder also holds databases and logs, which change all the time.
fn matters(event: &Event, top: &Path) -> bool {
    let is_data = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_code = [".ts", ".js", ".mts", ".mjs", ".json"].iter().any(|end| name.ends_with(end));
        path.parent() == Some(top) && !is_code && !files::FOLDERS.contains(&name.as_str())
    };
    event.need_rescan() || !(event.kind.is_access() || event.paths.iter().all(is_data))
}

fn arm(watcher: &mut impl Watcher, folder: &Path, project: &Project) -> notify::Result<()> {
    let top = std::path::absolute(folder)?;
    let roots: Vec<_> = files::roots(&top).into_iter().map(|(_, root)| root).collect();
    let real_roots: Vec<_> = roots.iter().flat_map(|root| root.canonicalize()).collect();
    let real_top = top.canonicalize()?;
    let parents: BTreeSet<_> = (project.shelf().versions())
        .flat_map(|(_, version)| &version.stamps)
        .filter_map(|stamp| Some(stamp.path.parent()?.to_owned()))
        .collect();
    let elsewhere = (parents.iter().flat_map(|parent| parent.canonicalize()))
        .filter(|it| *it != real_top && !real_roots.iter().any(|root| it.starts_with(root)));
    for single in elsewhere.chain([top]) {
        watcher.watch(&single, RecursiveMode::NonRecursive)?;
    }
    roots.iter().try_for_each(|root| watcher.watch(root, RecursiveMode::Recursive))
}

//! The databases and HTTP APIs that tools reach, by the names that the settings give them.

pub(crate) mod http;
pub(crate) mod sql;

use std::sync::Arc;

use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};

pub(crate) use self::http::HttpSource;
use self::sql::{Database, ENGINES, Engine, Opening};
use crate::{
    config::{Config, Problem, Problems, Purpose, settings::SourceSettings},
    model::{Error, did_you_mean},
};

#[derive(Debug)]
enum Source {
    Database(Arc<dyn Database>),
    Http(HttpSource),
    /// It could not be opened, which has been reported.
    Broken,
}

#[derive(Debug)]
struct Entry {
    source: Source,
    /// The settings that it was opened with, written out.
    settings: SecretString,
}

/// Every source of a folder.
#[derive(Debug, Default)]
pub(crate) struct Sources(IndexMap<String, Arc<Entry>>);

impl Sources {
    /// Opens what can be opened, and adds the rest to `problems`.
    pub(crate) fn open(config: &Config, purpose: Purpose, problems: &mut Problems) -> Self {
        Self::default().reopen(config, purpose, problems)
    }

    /// As [`open`](Self::open), but a source whose settings are unchanged is kept, with its
    /// connections, its queue and any data in memory.
    pub(crate) fn reopen(
        &self,
        config: &Config,
        purpose: Purpose,
        problems: &mut Problems,
    ) -> Self {
        let open = |(name, settings): (&String, _)| {
            let written = write_out(settings);
            if let Some(entry) = self.0.get(name)
                && !matches!(entry.source, Source::Broken)
                && entry.settings.expose_secret() == written.expose_secret()
            {
                return (name.clone(), Arc::clone(entry));
            }
            let source = Source::open(name, settings, config, purpose).map_err(|problem| {
                match problem.file {
                    Some(_) => problem,
                    None => config.document.locate(&["sources", name], problem),
                }
            });
            let source = problems.keep(source).unwrap_or(Source::Broken);
            (name.clone(), Arc::new(Entry { source, settings: written }))
        };
        Self(config.settings.sources.iter().map(open).collect())
    }

    /// Whether both have the very same source under `name`, or neither has any.
    pub(crate) fn has_same(&self, other: &Self, name: &str) -> bool {
        self.0.get(name).map(Arc::as_ptr) == other.0.get(name).map(Arc::as_ptr)
    }

    /// Only the sources named, so that whoever keeps the result keeps no other open.
    pub(crate) fn only(&self, names: &[String]) -> Self {
        let named = self.0.iter().filter(|(name, _)| names.contains(name));
        Self(named.map(|(name, entry)| (name.clone(), Arc::clone(entry))).collect())
    }

    pub(crate) fn database(&self, name: &str) -> Result<&Arc<dyn Database>, Error> {
        match self.get(name)? {
            Source::Database(database) => Ok(database),
            _ => Err(Error::failed(format!(
                "The source {name:?} is not a database. Name a {} source.",
                ENGINES.iter().map(|engine| engine.key).collect::<Vec<_>>().join(" or ")
            ))),
        }
    }

    pub(crate) fn http(&self, name: &str) -> Result<&HttpSource, Error> {
        match self.get(name)? {
            Source::Http(source) => Ok(source),
            _ => Err(Error::failed(format!(
                "The source {name:?} is not an HTTP API. Name a source that has `http`."
            ))),
        }
    }

    fn get(&self, name: &str) -> Result<&Source, Error> {
        match self.0.get(name).map(|entry| &entry.source) {
            Some(Source::Broken) => Err(Error::failed(format!(
                "The source {name:?} could not be opened. Fix it first."
            ))),
            Some(source) => Ok(source),
            None => Err(Error::failed(format!(
                "There is no source {name:?}.{} Sources are listed under `sources` in doorkeep.yaml.",
                did_you_mean(name, self.0.keys().map(String::as_str))
            ))),
        }
    }
}

impl Source {
    fn open(
        name: &str,
        settings: &SourceSettings,
        config: &Config,
        purpose: Purpose,
    ) -> Result<Self, Problem> {
        let misplaced = |key: &str, kind: &str| {
            Problem::new(format!("`{key}` belongs to a {kind} source, which {name:?} is not."))
                .help("Remove it.")
        };
        if settings.init.is_some() && settings.sqlite.is_none() {
            return Err(misplaced("init", "sqlite"));
        }
        if !settings.headers.is_empty() && settings.http.is_none() {
            return Err(misplaced("headers", "http"));
        }
        let mut engines = engines_of(settings);
        match (engines.next(), engines.next(), &settings.http) {
            (Some((engine, address)), None, None) => {
                (engine.open)(Opening { name, address, settings, config, purpose })
                    .map(Self::Database)
            }
            (None, None, Some(base)) => {
                let api = HttpSource::new(name, base.0.clone(), &settings.headers, purpose)?;
                Ok(Self::Http(api.hiding_variables(&config.variables)))
            }
            _ => {
                let keys: Vec<_> = ENGINES.iter().map(|it| format!("`{}`", it.key)).collect();
                Err(Problem::new(format!("The source {name:?} must be of one kind."))
                    .help(format!("Give it one of {} and `http`.", keys.join(", "))))
            }
        }
    }
}

/// The engines that `settings` name, each with its address.
fn engines_of(settings: &SourceSettings) -> impl Iterator<Item = (&'static Engine, &str)> {
    ENGINES.iter().filter_map(|engine| Some((engine, (engine.address)(settings)?)))
}

/// Text that differs whenever the settings do. Their `Debug` leaves out the secrets.
fn write_out(settings: &SourceSettings) -> SecretString {
    let addresses = engines_of(settings).map(|(_, address)| address);
    let secrets: Vec<_> = addresses
        .chain(settings.http.iter().map(|base| base.0.as_str()))
        .chain(settings.headers.values().map(ExposeSecret::expose_secret))
        .collect();
    format!("{settings:?} {secrets:?}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_source_whose_settings_changed_is_opened_again() {
        let reopen = |sources: &Sources, key: &str| {
            let config = Config::from_yaml(&format!(
                "sources: {{db: {{sqlite: ':memory:'}}, \
                 api: {{http: 'https://a.example', headers: {{X-Key: {key}}}}}}}"
            ));
            sources.reopen(&config, Purpose::Serve, &mut Problems::default())
        };
        let first = reopen(&Sources::default(), "one");
        let (same, rotated) = (reopen(&first, "one"), reopen(&first, "two"));
        assert!(first.has_same(&same, "api") && first.has_same(&rotated, "db"));
        assert!(!first.has_same(&rotated, "api"));
        assert!(!first.has_same(&first.only(&["api".to_owned()]), "db"));
    }
}

//! What a command serves in its own process: a folder, or a database with none.

use std::path::{Path, PathBuf};

use super::data::{self, Data};
use crate::{
    config::{Config, Problems, Variables},
    server::{Builder, Server},
};

pub(super) enum Local {
    Folder(PathBuf),
    Data(Data),
}

impl Local {
    pub(super) fn named(word: &Path) -> Self {
        word.to_str()
            .and_then(Data::named)
            .map_or_else(|| Self::Folder(word.to_owned()), Self::Data)
    }

    /// `variable` is set beside those of the environment.
    pub(super) fn builder(&self, variable: Option<(String, String)>) -> Builder {
        let variables = Variables::environment().chain(variable);
        match self {
            Self::Folder(dir) => Server::builder().folder(dir).variables(variables),
            Self::Data(data) => data.builder(variables),
        }
    }

    pub(super) async fn build(&self, builder: Builder, config: Config) -> Result<Server, Problems> {
        builder.build_on(config).await.map_err(|problems| self.located(problems))
    }

    pub(super) fn located(&self, problems: Problems) -> Problems {
        if matches!(self, Self::Data(_)) { data::unlocated(problems) } else { problems }
    }
}

//! `resources/**`: each file is read when a client asks for it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

use super::files::resolve_inside;
use crate::{
    catalog::{Item, ResourceEntry},
    config::{Config, Problem, read_text},
    model::{Call, Error, ErrorKind, Resource, ResourceData, ResourceSpec},
    shares::{Share, compute},
};

/// A resource travels whole, in one message.
const LARGEST: usize = 16 << 20;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone)]
struct FileResource {
    spec: ResourceSpec,
    root: PathBuf,
    path: PathBuf,
    is_text: bool,
}

pub(super) fn read(path: &Path, config: &Config) -> Result<Item, Problem> {
    let (folder, settings) = (config.resolve(""), &config.settings.resources);
    let mut steps = path.strip_prefix(&folder).unwrap_or(path).iter();
    let root = folder.join(steps.next().unwrap_or_default());
    let relative = steps.as_path().with_extension("");
    let steps: Vec<String> =
        relative.iter().map(|it| it.to_string_lossy().nfc().collect()).collect();
    let encoded: Vec<_> =
        steps.iter().map(|it| utf8_percent_encode(it, IN_SEGMENT).to_string()).collect();

    let mime = match path.extension() {
        Some(_) => mime_guess::from_path(path).first_or_octet_stream(),
        None => mime_guess::mime::TEXT_PLAIN,
    };
    let format = mime.suffix().unwrap_or(mime.subtype());
    let is_text = mime.type_() == "text"
        || ["json", "xml", "javascript", "x-sql", "x-sh", "yaml", "toml"]
            .contains(&format.as_str());

    let uri = format!("{}{}", settings.base_uri, encoded.join("/"));
    let spec = ResourceSpec::new(uri, steps.last().cloned().unwrap_or_default())
        .mime_type(mime.essence_str())
        .scopes(&settings.scopes);
    let resource = FileResource { spec, root, path: path.to_owned(), is_text };
    let entry = ResourceEntry::new(Arc::new(resource))
        .map_err(|error| Problem::new(error.message()).in_file(path))?;
    Ok(Item::Resource(Arc::new(entry)))
}

impl FileResource {
    /// Where the file is now, and its length.
    fn find(&self) -> Result<(PathBuf, usize), Error> {
        let uri = &self.spec.uri;
        // A file may have become a link since the folder was read.
        let path = resolve_inside(&self.root, &self.path).filter(|path| path.is_file());
        let path = path.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{uri} is gone. List the resources again."))
        })?;
        let length = usize::try_from(path.metadata().map_err(Error::internal)?.len()).ok();
        let length = length.filter(|length| *length <= LARGEST).ok_or_else(|| {
            Error::failed(format!(
                "{uri} is over {} MiB, too large to send. Split the file.",
                LARGEST >> 20
            ))
        })?;
        Ok((path, length))
    }

    fn load(&self) -> Result<ResourceData, Error> {
        let (path, length) = self.find()?;
        let _held = Share::current().hold(length)?;
        if !self.is_text {
            return std::fs::read(path).map(ResourceData::bytes).map_err(Error::internal);
        }
        read_text(&path).map(ResourceData::Text).map_err(|problem| {
            Error::failed(format!("{}: {}", self.spec.uri, Problem { file: None, ..problem }))
        })
    }
}

#[async_trait]
impl Resource for FileResource {
    fn spec(&self) -> ResourceSpec {
        self.spec.clone()
    }

    async fn read(&self, _: Call) -> Result<ResourceData, Error> {
        let resource = self.clone();
        compute(LARGEST, move || resource.load()).await
    }
}

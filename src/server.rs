//! The composition root: settings in, a running server out.

use std::{collections::HashSet, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    catalog::{Catalog, Item, Kind, PromptEntry, ResourceEntry, ToolEntry},
    cluster::Cluster,
    config::{Config, Problem, Problems, Purpose, Variables, tool_file::ToolTest},
    gate::{Gate, RequestContext},
    model::{Caller, Error, Object, Output, Prompt, Resource, Tool},
    providers::{
        self,
        folder::{self, Project},
    },
    sources::Sources,
    tools::{Setup, script::Scripts},
    transport::{self, Listener},
};

/// A server, ready to serve on any transport. Clones are the same server, so one can change the
/// catalog while another serves it.
#[derive(Clone)]
pub struct Server {
    gate: Arc<Gate>,
    project: Arc<Project>,
    _watcher: Option<Arc<AbortOnDropHandle<()>>>,
}

/// Says what a [`Server`] is made of.
#[must_use]
pub struct Builder {
    folder: Option<PathBuf>,
    yaml: Option<String>,
    variables: Option<Variables>,
    script_worker: Option<PathBuf>,
    items: Vec<Result<Item, Problem>>,
    watch: bool,
    purpose: Purpose,
}

impl Builder {
    /// Serves a folder: its `doorkeep.yaml`, `.env`, tools, prompts and resources.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Settings as YAML text, in place of the folder's `doorkeep.yaml`.
    pub fn config(mut self, yaml: impl Into<String>) -> Self {
        self.yaml = Some(yaml.into());
        self
    }

    /// Variables in place of the process's environment.
    pub fn variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        self.variables = Some(variables.into_iter().collect());
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.items.push(tool_item(Arc::new(tool)));
        self
    }

    /// Adds a prompt.
    pub fn prompt(mut self, prompt: impl Prompt) -> Self {
        self.items.push(Ok(prompt_item(prompt)));
        self
    }

    /// Adds a resource or a resource template.
    pub fn resource(mut self, resource: impl Resource) -> Self {
        self.items.push(resource_item(resource));
        self
    }

    /// Whether changes to the folder take effect while the server runs. They do unless told.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Runs script tools in this `doorkeep` binary, in place of the running program.
    /// See [`run_worker_if_asked`](crate::run_worker_if_asked).
    pub fn script_worker(mut self, program: impl Into<PathBuf>) -> Self {
        self.script_worker = Some(program.into());
        self
    }

    pub(crate) fn purpose(mut self, purpose: Purpose) -> Self {
        self.purpose = purpose;
        self
    }

    /// Reads the settings and the folder, and reports every problem that it finds in them.
    pub async fn build(self) -> Result<Server, Problems> {
        let config = self.load_config()?;
        self.build_on(config).await
    }

    pub(crate) fn load_config(&self) -> Result<Config, Problems> {
        let variables = self.variables.clone().unwrap_or_else(Variables::from_environment);
        Config::load(self.folder.as_deref(), self.yaml.as_deref(), variables)
    }

    pub(crate) async fn build_on(self, config: Config) -> Result<Server, Problems> {
        let (config, purpose, mut problems) = (Arc::new(config), self.purpose, Problems::default());
        let cluster = Cluster::open(&config.settings, purpose).await?;
        let gate = Arc::new(Gate::new(Arc::clone(&config), cluster, purpose)?);
        let sources = Arc::new(Sources::open(&config, purpose, &mut problems));
        let setup = Setup { config, sources, purpose };

        let mut built_in = problems.keep(providers::todo::tools(&setup).await).unwrap_or_default();
        built_in.extend(problems.keep(providers::profile::tools(&setup)).unwrap_or_default());
        built_in.extend(providers::gis::tools(&setup, &mut problems).await);
        let items = built_in.into_iter().map(tool_item).chain(self.items);
        let given: Vec<_> = items.filter_map(|item| problems.keep(item)).collect();
        let mut names = HashSet::new();
        for (kind, name) in given.iter().map(Item::key).filter(|key| !names.insert(*key)) {
            let message = format!("The {} {name:?} is added twice.", kind.as_str());
            problems.push(Problem::new(message).help("Rename one of them."));
        }

        let scripts = Scripts::new(setup.clone(), self.script_worker);
        let project = Arc::new(Project::new(setup, scripts, Arc::clone(&gate), given));
        problems.extend(project.refresh(Duration::MAX).await);
        if problems.has_errors() {
            problems.extend(project.warnings());
            return Err(problems);
        }
        project.warn(problems);
        let watcher =
            (self.watch && purpose == Purpose::Serve && self.folder.is_some()).then(|| {
                Arc::new(AbortOnDropHandle::new(tokio::spawn(folder::watch(project.clone()))))
            });
        Ok(Server { gate, project, _watcher: watcher })
    }
}

impl Server {
    /// Begins a server that has nothing in it.
    pub fn builder() -> Builder {
        Builder {
            folder: None,
            yaml: None,
            variables: None,
            script_worker: None,
            items: Vec::new(),
            watch: true,
            purpose: Purpose::Serve,
        }
    }

    /// Serves MCP on standard input and output, until the input ends or `shutdown` completes.
    pub async fn serve_stdio(
        &self,
        shutdown: impl Future<Output = ()> + Send,
    ) -> Result<(), Problems> {
        self.serve_io(tokio::io::stdin(), tokio::io::stdout(), shutdown).await
    }

    /// As [`serve_stdio`](Self::serve_stdio), on any pair of streams.
    pub async fn serve_io(
        &self,
        input: impl AsyncRead + Send + Unpin,
        output: impl AsyncWrite + Send + Unpin,
        shutdown: impl Future<Output = ()> + Send,
    ) -> Result<(), Problems> {
        self.config().check_stdio()?;
        Ok(transport::serve_lines(&self.gate, input, output, shutdown).await?)
    }

    /// Opens `address` for HTTP. It is an error unless the settings say who may call.
    pub async fn bind(&self, address: SocketAddr) -> Result<Listener, Problems> {
        self.config().check_http(address)?;
        Ok(Listener::bind(Arc::clone(&self.gate), address, Box::new(self.clone())).await?)
    }

    /// Calls a tool through the gate, with nobody to ask.
    pub async fn call(
        &self,
        caller: &Arc<Caller>,
        tool: &str,
        arguments: Value,
    ) -> Result<Output, Error> {
        self.call_as(RequestContext::local(&self.gate, caller, "library"), tool, arguments).await
    }

    /// As [`call`](Self::call), with every approval taken as given.
    pub(crate) async fn call_approved(
        &self,
        caller: &Arc<Caller>,
        tool: &str,
        arguments: Value,
    ) -> Result<Output, Error> {
        let request = RequestContext::local(&self.gate, caller, "test");
        self.call_as(request.for_test(), tool, arguments).await
    }

    async fn call_as(
        &self,
        request: RequestContext,
        tool: &str,
        arguments: Value,
    ) -> Result<Output, Error> {
        let arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Object::new(),
            _ => return Err(Error::invalid_arguments("A tool's arguments must be an object.")),
        };
        self.gate.call(Arc::new(request), tool, arguments).await
    }

    /// Adds a tool, or replaces the one of its name that the program added, and tells clients.
    pub fn add_tool(&self, tool: impl Tool) -> Result<(), Problems> {
        Ok(self.project.give(tool_item(Arc::new(tool))?)?)
    }

    /// As [`add_tool`](Self::add_tool), for a prompt.
    pub fn add_prompt(&self, prompt: impl Prompt) -> Result<(), Problems> {
        Ok(self.project.give(prompt_item(prompt))?)
    }

    /// As [`add_tool`](Self::add_tool), for a resource.
    pub fn add_resource(&self, resource: impl Resource) -> Result<(), Problems> {
        Ok(self.project.give(resource_item(resource)?)?)
    }

    /// Removes a tool that did not come from a file, and says whether there was one.
    pub fn remove_tool(&self, name: &str) -> bool {
        self.catalog().tool(name).is_some_and(|entry| self.project.take(Kind::Tool, &entry.name))
    }

    /// As [`remove_tool`](Self::remove_tool), for a prompt.
    pub fn remove_prompt(&self, name: &str) -> bool {
        self.project.take(Kind::Prompt, name)
    }

    /// As [`remove_tool`](Self::remove_tool), for a resource.
    pub fn remove_resource(&self, uri: &str) -> bool {
        self.project.take(Kind::Resource, uri)
    }

    /// Tells the clients that subscribe to `uri` that its contents have changed.
    pub fn resource_updated(&self, uri: &str) {
        // It fails only when nobody listens.
        self.gate.updates.send(uri.to_owned()).ok();
    }

    pub(crate) fn config(&self) -> &Config {
        &self.gate.config
    }

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        self.gate.catalog()
    }

    pub(crate) fn warnings(&self) -> Problems {
        self.project.warnings()
    }

    pub(crate) fn tests(&self) -> Vec<(String, PathBuf, Vec<ToolTest>)> {
        self.project.tests()
    }
}

fn tool_item(tool: Arc<dyn Tool>) -> Result<Item, Problem> {
    let entry = ToolEntry::new(tool).map_err(|error| Problem::new(error.message()))?;
    Ok(Item::Tool(Arc::new(entry)))
}

fn prompt_item(prompt: impl Prompt) -> Item {
    Item::Prompt(Arc::new(PromptEntry::new(Arc::new(prompt))))
}

fn resource_item(resource: impl Resource) -> Result<Item, Problem> {
    let entry = ResourceEntry::new(Arc::new(resource));
    Ok(Item::Resource(Arc::new(entry.map_err(|error| Problem::new(error.message()))?)))
}

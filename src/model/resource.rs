use async_trait::async_trait;

use super::{Call, Error, Policy, PromptArgument, ResourceData};

/// A document that a client can read, or a family of them.
#[async_trait]
pub trait Resource: Send + Sync + 'static {
    /// The resource's address and media type. Read once, when the resource is added.
    fn spec(&self) -> ResourceSpec;

    /// Gives the body. A template's variables arrive as string arguments.
    async fn read(&self, call: Call) -> Result<ResourceData, Error>;
}

/// What a client shows about a resource.
#[derive(Debug, Clone)]
#[must_use]
pub struct ResourceSpec {
    pub(crate) uri: String,
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) mime_type: String,
    pub(crate) variables: Vec<PromptArgument>,
    pub(crate) policy: Policy,
}

impl ResourceSpec {
    /// A `text/plain` resource. A URI with variables, such as `shop://orders/{id}`, is a template;
    /// a variable matches within one path segment.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self {
            uri: uri.into(),
            name: name.into(),
            description: None,
            mime_type: "text/plain".to_owned(),
            variables: Vec::new(),
            policy: Policy::default(),
        }
    }

    /// What the resource holds.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// Its media type.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_type = mime_type.into();
        self
    }

    /// The only values allowed for a template's variable. Clients offer them as the person types.
    pub fn choices(
        mut self,
        variable: &str,
        choices: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.variables.push(PromptArgument::new(variable, "").choices(choices));
        self
    }

    /// The scopes that a caller needs, all of them, to see and read the resource.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.policy.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Makes a [`Resource`] of this spec and an async function.
    pub fn run<F, R>(self, function: F) -> impl Resource
    where
        F: Fn(Call) -> R + Send + Sync + 'static,
        R: Future<Output = Result<ResourceData, Error>> + Send,
    {
        (self, function)
    }

    pub(crate) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }
}

#[async_trait]
impl<F, R> Resource for (ResourceSpec, F)
where
    F: Fn(Call) -> R + Send + Sync + 'static,
    R: Future<Output = Result<ResourceData, Error>> + Send,
{
    fn spec(&self) -> ResourceSpec {
        self.0.clone()
    }

    async fn read(&self, call: Call) -> Result<ResourceData, Error> {
        self.1(call).await
    }
}

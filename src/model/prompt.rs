use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::{Call, Content, Error, Policy};

/// Messages that a person can start a conversation with.
#[async_trait]
pub trait Prompt: Send + Sync + 'static {
    /// The prompt's name and arguments. Read once, when the prompt is added.
    fn spec(&self) -> PromptSpec;

    /// Writes the messages. Every argument is a string.
    async fn get(&self, call: Call) -> Result<Vec<Message>, Error>;
}

/// What a client shows about a prompt.
#[derive(Debug, Clone)]
#[must_use]
pub struct PromptSpec {
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) arguments: Vec<PromptArgument>,
    pub(crate) policy: Policy,
}

impl PromptSpec {
    /// A prompt with no arguments that needs no scope.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: description.into(),
            arguments: Vec::new(),
            policy: Policy::default(),
        }
    }

    /// A name for people.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// Adds an argument.
    pub fn argument(mut self, argument: PromptArgument) -> Self {
        self.arguments.push(argument);
        self
    }

    /// The scopes that a caller needs, all of them, to see and get the prompt.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.policy.scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Makes a [`Prompt`] of this spec and an async function.
    pub fn run<F, R>(self, function: F) -> impl Prompt
    where
        F: Fn(Call) -> R + Send + Sync + 'static,
        R: Future<Output = Result<Vec<Message>, Error>> + Send,
    {
        (self, function)
    }
}

#[async_trait]
impl<F, R> Prompt for (PromptSpec, F)
where
    F: Fn(Call) -> R + Send + Sync + 'static,
    R: Future<Output = Result<Vec<Message>, Error>> + Send,
{
    fn spec(&self) -> PromptSpec {
        self.0.clone()
    }

    async fn get(&self, call: Call) -> Result<Vec<Message>, Error> {
        self.1(call).await
    }
}

/// One argument of a prompt, or one variable of a resource template.
#[derive(Debug, Clone)]
#[must_use]
pub struct PromptArgument {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) required: bool,
    pub(crate) default: Option<String>,
    pub(crate) choices: Vec<String>,
}

impl PromptArgument {
    /// A required argument.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            required: true,
            default: None,
            choices: Vec::new(),
        }
    }

    /// The argument may be left out.
    pub fn optional(mut self) -> Self {
        self.required = false;
        self
    }

    /// The only values allowed. Clients offer them as the person types.
    pub fn choices(mut self, choices: impl IntoIterator<Item: Into<String>>) -> Self {
        self.choices = choices.into_iter().map(Into::into).collect();
        self
    }

    pub(crate) fn check_choice(&self, value: &str) -> Result<(), Error> {
        if self.choices.is_empty() || self.choices.iter().any(|choice| choice == value) {
            return Ok(());
        }
        let (name, choices) = (&self.name, self.choices.join(", "));
        Err(Error::invalid_arguments(format!("{name:?} must be one of: {choices}.")))
    }
}

/// One message of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Message {
    /// Who says it.
    pub role: Role,
    /// What is said.
    pub content: Content,
}

/// A side of a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Message {
    /// A message from the person.
    pub fn user(content: Content) -> Self {
        Self { role: Role::User, content }
    }

    /// A message from the model.
    pub fn assistant(content: Content) -> Self {
        Self { role: Role::Assistant, content }
    }
}

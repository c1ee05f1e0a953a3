//! `prompts/NAME.md`: YAML front matter, then a MiniJinja body.

use std::{path::Path, sync::Arc};

use async_trait::async_trait;
use indexmap::IndexMap;
use minijinja::{AutoEscape, Environment, value::Serde};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    catalog::{Item, PromptEntry},
    config::{Document, Problem, Problems, read_text},
    model::{Call, Content, Error, Message, Prompt, PromptArgument, PromptSpec, did_you_mean},
    shares::compute,
};

/// The steps that a template may take, which bounds its loops.
const FUEL: u64 = 200_000;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, bound = "Arguments: Default + DeserializeOwned")]
struct FrontMatter<Arguments> {
    title: Option<String>,
    description: String,
    arguments: Arguments,
    scopes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Argument {
    name: String,
    description: String,
    required: Option<bool>,
    optional: bool,
    default: Option<String>,
    #[serde(rename = "enum")]
    choices: Vec<String>,
}

struct FilePrompt {
    spec: PromptSpec,
    templates: Arc<Environment<'static>>,
}

pub(super) fn read(path: &Path) -> Result<Item, Problems> {
    let text = read_text(path)?;
    let (front, body) = split(&text).ok_or_else(|| {
        let problem = Problem::new("The front matter has no end.");
        problem.help("Close it with a line of ---.").at_line(path, &text, 1)
    })?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let spec = spec(&name, &Document::parse(path, front)?)?;

    let body = body.trim_start_matches('\n');
    let lines_before = text[..text.len() - body.len()].matches('\n').count();
    let mut templates = Environment::new();
    templates.set_fuel(Some(FUEL));
    templates.set_auto_escape_callback(|_| AutoEscape::None);
    templates.add_template_owned("body", body.trim_end().to_owned()).map_err(|error| {
        Problem::new(format!("The template is wrong: {}.", error.detail().unwrap_or("bad syntax")))
            .help("An argument is written {{ name }}, and each {% if %} needs its {% endif %}.")
            .at_line(path, &text, lines_before + error.line().unwrap_or(1))
    })?;

    let mut problems = Problems::default();
    let declared = || spec.arguments.iter().map(|it| it.name.as_str());
    let used = templates.get_template("body").map(|it| it.undeclared_variables(false));
    let mut used: Vec<_> = used.into_iter().flatten().collect();
    used.sort();
    for name in used {
        if !declared().chain(templates.globals().map(|it| it.0)).any(|known| known == name) {
            let line = body.lines().position(|line| line.contains('{') && line.contains(&name));
            let hint = did_you_mean(&name, declared());
            let problem =
                Problem::new(format!("{name:?} is not an argument of this prompt.{hint}"))
                    .help("Declare it under `arguments` in the front matter.");
            problems.push(problem.at_line(path, &text, lines_before + line.unwrap_or(0) + 1));
        }
    }
    let entry = PromptEntry::new(Arc::new(FilePrompt { spec, templates: Arc::new(templates) }));
    problems.or(Item::Prompt(Arc::new(entry)))
}

/// The front matter, from the start of the file so that its lines keep their numbers, and the body.
fn split(text: &str) -> Option<(&str, &str)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').filter_map(|line| {
        end += line.len();
        (!line.trim().is_empty()).then_some((line.trim_end() == "---", end - line.len(), end))
    });
    if !lines.next().is_some_and(|(is_fence, ..)| is_fence) {
        return Some(("", text));
    }
    let (_, start, end) = lines.find(|(is_fence, ..)| *is_fence)?;
    Some((&text[..start], &text[end..]))
}

/// `arguments` is a list as MCP writes it, a map of settings by name, or a map of descriptions.
fn spec(name: &str, document: &Document) -> Result<PromptSpec, Problems> {
    fn with<A: Default + DeserializeOwned + IntoIterator>(
        document: &Document,
        read: impl Fn(A::Item) -> Argument,
    ) -> Result<FrontMatter<Vec<Argument>>, Problems> {
        let FrontMatter::<A> { title, description, arguments, scopes } = document.decode()?;
        let arguments = arguments.into_iter().map(read).collect();
        Ok(FrontMatter { title, description, arguments, scopes })
    }
    let front = match document.decode::<FrontMatter<Value>>()?.arguments {
        Value::Object(map) if map.values().all(Value::is_string) => {
            with::<IndexMap<String, String>>(document, |(name, description)| Argument {
                name,
                description,
                ..Argument::default()
            })
        }
        Value::Object(_) => {
            with::<IndexMap<String, Argument>>(document, |(name, it)| Argument { name, ..it })
        }
        _ => with::<Vec<Argument>>(document, |argument| argument),
    }?;

    let mut spec = PromptSpec::new(name, front.description.trim()).scopes(front.scopes);
    spec.title = front.title;
    for Argument { name, description, required, optional, default, choices } in front.arguments {
        if name.is_empty() {
            let problem = Problem::new("An argument has no name.").help("Give each a `name`.");
            return Err(document.locate(&["arguments"], problem).into());
        }
        let required = required.unwrap_or(!optional) && default.is_none();
        spec.arguments.push(PromptArgument { name, description, required, default, choices });
    }
    Ok(spec)
}

#[async_trait]
impl Prompt for FilePrompt {
    fn spec(&self) -> PromptSpec {
        self.spec.clone()
    }

    async fn get(&self, call: Call) -> Result<Vec<Message>, Error> {
        let templates = Arc::clone(&self.templates);
        let render = move || templates.get_template("body")?.render(Serde(call.arguments()));
        // A short argument may still set how often a loop goes round.
        let text = compute(usize::MAX, render).await.map_err(|error| {
            let name = &self.spec.name;
            Error::failed(format!("{name} could not be written: {error}. Check its arguments."))
        })?;
        Ok(vec![Message::user(Content::text(text))])
    }
}

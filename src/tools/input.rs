//! Turns the `input` of a tool file into a JSON Schema.

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{
    config::{Document, Problem, Problems},
    model::{BOUNDS, Object, did_you_mean},
};

const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];

const KEYWORDS: &[&str] = &[
    "$comment",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "contains",
    "contentEncoding",
    "contentMediaType",
    "default",
    "deprecated",
    "description",
    "enum",
    "examples",
    "format",
    "items",
    "maxProperties",
    "minProperties",
    "not",
    "oneOf",
    "optional",
    "pattern",
    "patternProperties",
    "prefixItems",
    "properties",
    "propertyNames",
    "readOnly",
    "required",
    "title",
    "type",
    "uniqueItems",
    "writeOnly",
];

pub(crate) fn schema(
    input: &IndexMap<String, Value>,
    document: &Document,
) -> Result<Value, Problems> {
    let mut reader = Reader(document, Problems::default());
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for (name, written) in input {
        if name == "caller" || name.starts_with("caller.") {
            let problem =
                Problem::new("`caller` is the verified identity, and cannot be an input.");
            reader.refuse(&["input", name], problem.help("Rename the input, or remove it."));
        }
        let mut property = reader.property(written, &["input", name]);
        let optional = property.shift_remove("optional").is_some_and(|it| it == true);
        if !optional && !property.contains_key("default") {
            required.push(name);
        }
        properties.insert(name.clone(), property.into());
    }
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    reader.1.or(schema)
}

struct Reader<'a>(&'a Document, Problems);

impl Reader<'_> {
    fn refuse(&mut self, path: &[&str], problem: Problem) {
        self.1.push(self.0.locate(path, problem));
    }

    fn property(&mut self, written: &Value, path: &[&str]) -> Object {
        let mut property = match written {
            Value::Object(property) => property.clone(),
            short => Object::from_iter([("type".to_owned(), short.clone())]),
        };
        let kind = property.get("type").and_then(Value::as_str).map(str::to_lowercase);
        for (key, value) in &mut property {
            let path = [path, &[key.as_str()]].concat();
            match key.as_str() {
                "type" => self.check_type(value, written.is_object(), &path),
                "items" if !value.is_boolean() => *value = self.property(value, &path).into(),
                "properties" => {
                    for (name, member) in value.as_object_mut().into_iter().flatten() {
                        *member = self.property(member, &[&path[..], &[name]].concat()).into();
                    }
                }
                "default" => convert(value, kind.as_deref()),
                "enum" => (value.as_array_mut().into_iter().flatten())
                    .for_each(|choice| convert(choice, kind.as_deref())),
                "optional" => convert(value, Some("boolean")),
                "required" if value.is_boolean() => self.refuse(
                    &path,
                    Problem::new("An input is required unless it says otherwise.")
                        .help("Remove `required`, and write `optional: true` where you mean it."),
                ),
                key if BOUNDS.contains(&key) => convert(value, Some("number")),
                key if KEYWORDS.contains(&key) || key.starts_with("x-") => {}
                key => {
                    let hint = did_you_mean(key, KEYWORDS.iter().copied().chain(BOUNDS));
                    let problem = Problem::new(format!("Unknown key {key:?}.{hint}"));
                    let help = "Use JSON Schema keywords, and quote text that holds a comma.";
                    self.refuse(&path, problem.help(help));
                }
            }
        }
        if property.get("optional").is_some_and(|it| !it.is_boolean()) {
            self.refuse(path, Problem::new("`optional` must be true or false."));
        }
        property
    }

    fn check_type(&mut self, kind: &mut Value, may_be_list: bool, path: &[&str]) {
        match kind.as_str().map(str::to_lowercase) {
            Some(name) if TYPES.contains(&name.as_str()) || name == "null" => *kind = name.into(),
            None if may_be_list && kind.is_array() => {}
            name => {
                let hint = did_you_mean(&name.unwrap_or_default(), TYPES);
                let problem = Problem::new(format!("{kind} is not a type.{hint}"));
                self.refuse(path, problem.help(format!("The types are: {}.", TYPES.join(", "))));
            }
        }
    }
}

/// Gives a scalar the declared type, as `default: "3"` for an integer.
fn convert(value: &mut Value, kind: Option<&str>) {
    let converted = match (kind, &*value) {
        (Some("string"), Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        (Some("number" | "integer"), Value::String(text)) => text.parse().ok().map(Value::Number),
        (Some("boolean"), Value::String(text)) => text.to_lowercase().parse().ok().map(Value::Bool),
        _ => None,
    };
    if let Some(converted) = converted {
        *value = converted;
    }
}

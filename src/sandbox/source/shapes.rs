//! TypeScript's operations on types, done on their JSON Schemas.
//!
//! `None` says that the schemas are not of a kind that the operation takes.

use serde_json::{Value, json};

use crate::model::Object;

/// An object type, taken apart.
#[derive(Default)]
pub(super) struct Shape {
    properties: Object,
    required: Vec<Value>,
    /// The type of every other member.
    pub(super) rest: Option<Value>,
}

impl Shape {
    pub(super) fn of(schema: &Value) -> Option<Self> {
        (schema["type"] == "object").then(|| Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: schema["required"].as_array().cloned().unwrap_or_default(),
            rest: (schema.get("additionalProperties").cloned())
                .or_else(|| schema.get("properties").is_none().then(|| json!({}))),
        })
    }

    pub(super) fn set(&mut self, name: &str, schema: Value, required: bool) {
        self.required.retain(|known| known != name);
        if required && schema.get("default").is_none() {
            self.required.push(name.into());
        }
        self.properties.insert(name.to_owned(), schema);
    }

    /// Adds the members of `other`, which win, as in `extends`.
    pub(super) fn extend(&mut self, other: Self) {
        for (name, schema) in other.properties {
            self.set(&name, schema, other.required.iter().any(|it| *it == name));
        }
        self.rest = other.rest.or(self.rest.take());
    }

    /// `&`, where a member of both must fit both.
    pub(super) fn intersect(&mut self, mut other: Self) {
        for (name, schema) in &mut other.properties {
            if let Some(own) = self.properties.get(name).filter(|own| *own != schema) {
                *schema = json!({"allOf": [own, schema]});
            }
        }
        other.required.extend(self.required.iter().cloned());
        self.extend(other);
    }

    fn keep(mut self, keep: impl Fn(&str) -> bool) -> Self {
        self.properties.retain(|name, _| keep(name));
        self.required.retain(|name| name.as_str().is_some_and(&keep));
        self
    }

    pub(super) fn into_schema(self) -> Value {
        let mut schema = json!({"type": "object"});
        let is_open = self.properties.is_empty() && self.rest == Some(json!({}));
        if !self.properties.is_empty() || self.rest.is_none() {
            schema["properties"] = self.properties.into();
        }
        if !self.required.is_empty() {
            schema["required"] = self.required.into();
        }
        if let Some(rest) = self.rest.filter(|_| !is_open) {
            schema["additionalProperties"] = if rest == json!({}) { true.into() } else { rest };
        }
        schema
    }
}

/// One of these values.
pub(super) fn choice(values: Vec<Value>) -> Value {
    let kind = |value: &Value| match value {
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        _ => "",
    };
    match values.first().map(kind) {
        Some(first) if !first.is_empty() && values.iter().all(|value| kind(value) == first) => {
            json!({"type": first, "enum": values})
        }
        _ => json!({"enum": values}),
    }
}

/// `|`. Literals become one `enum`.
pub(super) fn union(members: Vec<Value>) -> Value {
    let (mut literals, mut others) = (Vec::new(), Vec::new());
    let choices = |it: Value| it["anyOf"].as_array().cloned().unwrap_or_else(|| vec![it]);
    for member in members.into_iter().flat_map(choices) {
        let (list, new) = match member["enum"].as_array().cloned() {
            Some(values) => (&mut literals, values),
            None => (&mut others, vec![member]),
        };
        for item in new {
            if !list.contains(&item) {
                list.push(item);
            }
        }
    }
    if !literals.is_empty() || others.is_empty() {
        others.insert(0, choice(literals));
    }
    if others.len() == 1 { others.remove(0) } else { json!({"anyOf": others}) }
}

/// `keyof`
pub(super) fn keys(object: &Value) -> Option<Value> {
    let shape = Shape::of(object).filter(|shape| shape.rest.is_none())?;
    Some(choice(shape.properties.into_iter().map(|(name, _)| name.into()).collect()))
}

/// `object[index]`
pub(super) fn index(object: &Value, index: &Value) -> Option<Value> {
    if object["type"] == "array" && index["type"] == "number" && object["prefixItems"].is_null() {
        return object.get("items").cloned();
    }
    let members = names(index)?.into_iter().map(|name| object["properties"].get(name).cloned());
    members.collect::<Option<_>>().map(union)
}

fn names(keys: &Value) -> Option<Vec<&str>> {
    keys["enum"].as_array()?.iter().map(Value::as_str).collect()
}

/// One of the generic types that TypeScript has built in.
pub(super) fn built_in(name: &str, arguments: &[Value]) -> Option<Value> {
    let shape = match (name, arguments) {
        ("Array" | "ReadonlyArray", [items]) => {
            return Some(json!({"type": "array", "items": items}));
        }
        ("Readonly", [inner]) => return Some(inner.clone()),
        ("NonNullable", [inner]) => {
            let mut choices = inner["anyOf"].as_array().cloned().unwrap_or(vec![inner.clone()]);
            choices.retain(|it| it["type"] != "null");
            return Some(union(choices));
        }
        ("Exclude" | "Extract", [all, some]) => {
            let (mut all, some) = (all["enum"].as_array()?.clone(), some["enum"].as_array()?);
            all.retain(|value| some.contains(value) == (name == "Extract"));
            return Some(choice(all));
        }
        ("Partial", [object]) => Shape { required: Vec::new(), ..Shape::of(object)? },
        ("Required", [object]) => {
            let shape = Shape::of(object)?;
            Shape { required: shape.properties.keys().cloned().map(Value::from).collect(), ..shape }
        }
        ("Pick" | "Omit", [object, keys]) => {
            let keys = names(keys)?;
            Shape::of(object)?.keep(|key| keys.contains(&key) == (name == "Pick"))
        }
        ("Record", [keys, value]) if keys["enum"].is_array() => {
            let mut shape = Shape::default();
            names(keys)?.into_iter().for_each(|key| shape.set(key, value.clone(), true));
            shape
        }
        ("Record", [_, value]) => Shape { rest: Some(value.clone()), ..Shape::default() },
        _ => return None,
    };
    Some(shape.into_schema())
}

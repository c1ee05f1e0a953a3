//! Rewrites a schema so that whatever repeats stands behind a guard, which skips it once the
//! meter has run out. Until then the schema means what it did.

use serde_json::{Value, json};

use crate::model::Object;

pub(super) const STEP: &str = "x-doorkeep-step";
pub(super) const EXPLANATION: &str = "x-doorkeep-explanation";

/// The keywords that apply one schema to any number of values.
const LOOPS: [&str; 2] = ["items", "additionalProperties"];

#[derive(Default)]
pub(super) struct Guarded {
    pub(super) schema: Value,
    /// Every `pattern`.
    pub(super) patterns: Vec<String>,
    /// Every key of a `patternProperties`.
    pub(super) name_patterns: Vec<String>,
}

pub(super) fn add(schema: &Value) -> Guarded {
    let mut schema = schema.clone();
    let text = schema.to_string();
    let mut writer = Writer {
        // A guard would stand in the way of a pointer that leads through the keyword.
        loops: LOOPS.into_iter().filter(|it| !text.contains(&format!("/{it}/"))).collect(),
        found: Guarded::default(),
    };
    if let Some(top) = schema.as_object_mut() {
        writer.resource(top, true);
    }
    Guarded { schema, ..writer.found }
}

struct Writer {
    loops: Vec<&'static str>,
    found: Guarded,
}

/// A schema that `#` refers to: the whole, or a part with an `$id`.
struct Resource {
    /// Whether its draft has `if`.
    has_if: bool,
    /// The guards that its references now lead through.
    guards: Object,
}

impl Resource {
    fn guard(&self, schema: Value) -> Value {
        match self.has_if {
            true => json!({"if": {STEP: true}, "then": schema, EXPLANATION: true}),
            false => json!({"anyOf": [{"not": {STEP: true}}, schema], EXPLANATION: true}),
        }
    }
}

impl Writer {
    fn resource(&mut self, schema: &mut Object, mut has_if: bool) {
        if let Some(Value::String(draft)) = schema.get_mut("$schema") {
            // Draft 7 only adds to draft 6.
            *draft = draft.replace("draft-06", "draft-07");
            has_if = !draft.contains("draft-04");
        }
        let mut resource = Resource { has_if, guards: Object::new() };
        self.keywords(schema, &mut resource);
        if !resource.guards.is_empty()
            && let Value::Object(all) = schema.entry("definitions").or_insert(json!({}))
        {
            all.extend(resource.guards);
        }
    }

    fn part(&mut self, part: &mut Value, resource: &mut Resource) {
        match part {
            Value::Array(parts) => parts.iter_mut().for_each(|it| self.part(it, resource)),
            Value::Object(schema) => {
                let id = schema.get(if resource.has_if { "$id" } else { "id" });
                match id.and_then(Value::as_str).is_some_and(|id| !id.starts_with('#')) {
                    true => self.resource(schema, resource.has_if),
                    false => self.keywords(schema, resource),
                }
            }
            _ => {}
        }
    }

    fn keywords(&mut self, schema: &mut Object, resource: &mut Resource) {
        for (key, value) in schema.iter_mut() {
            match (key.as_str(), value) {
                ("const" | "enum" | "default" | "examples", _) => {}
                ("pattern", Value::String(pattern)) => self.found.patterns.push(pattern.clone()),
                ("$ref", Value::String(target)) => {
                    let name = format!("{STEP}-{}", resource.guards.len());
                    let guard = resource.guard(json!({"$ref": target}));
                    *target = format!("#/definitions/{name}");
                    resource.guards.insert(name, guard);
                }
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "dependencies"
                    | "$defs" | "definitions",
                    Value::Object(members),
                ) => {
                    if key == "patternProperties" {
                        self.found.name_patterns.extend(members.keys().cloned());
                    }
                    members.values_mut().for_each(|it| self.part(it, resource));
                }
                // A reference may lead into any keyword, known or not.
                (key, part) => {
                    self.part(part, resource);
                    if resource.has_if && part.is_object() && self.loops.contains(&key) {
                        *part = resource.guard(part.take());
                    }
                }
            }
        }
        for key in ["$dynamicRef", "$recursiveRef"] {
            if schema.get(key).is_some_and(Value::is_string)
                && let Some(target) = schema.shift_remove(key)
                && let Value::Array(all) = schema.entry("allOf").or_insert(json!([]))
            {
                all.push(resource.guard(json!({key: target})));
            }
        }
    }
}

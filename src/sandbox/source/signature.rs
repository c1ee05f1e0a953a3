//! Finds the handler of an exported tool, and reads its parameter and its doc comments.

use std::collections::HashMap;

use indexmap::IndexMap;
use oxc::{
    ast::ast::{
        BindingPattern, Class, ClassElement, Expression, FormalParameter, FormalParameters,
        ObjectExpression, PropertyKey, TSType,
    },
    span::{GetSpan, Span},
};
use serde_json::{Value, json};

use super::{
    constants::constant,
    doc::Doc,
    files::{File, Files},
    names::{self, Declared, Kind},
    schema::{GIVE_A_SCHEMA, Mapper, Scope, is_absent},
};
use crate::sandbox::wire::{Flaw, Place, Signature};

/// A name may stand for another, or a class extend another, in a circle.
const MOST_STEPS: usize = 32;

/// The signature of each export of the tool's own file.
pub(super) fn of_exports<'a>(files: &'a Files<'a>) -> HashMap<String, Signature> {
    let of_export = |name: &str| {
        let declared = names::exported(files, &files[0], name);
        let mut trail = Trail { files, found: Found::default(), steps: 0 };
        trail.declarations(&declared);
        (!declared.is_empty()).then(|| (name.to_owned(), trail.signature()))
    };
    names::export_names(files).into_iter().filter_map(of_export).collect()
}

/// The way from an export to the parameters of its handler.
struct Trail<'a> {
    files: &'a Files<'a>,
    found: Found<'a>,
    steps: usize,
}

#[derive(Default)]
struct Found<'a> {
    /// The tool's first, then the handler's.
    docs: Vec<Doc>,
    keys: IndexMap<String, Place>,
    /// The `Params` of `Tool<Params>`, which types a parameter that has no type of its own.
    promised: Option<(&'a File<'a>, &'a TSType<'a>)>,
    /// A type that is said of the handler in a way that cannot be read.
    opaque: bool,
    parameters: Option<(&'a File<'a>, &'a FormalParameters<'a>)>,
    /// Where the trail ended.
    last: Option<(&'a File<'a>, Span)>,
}

impl<'a> Trail<'a> {
    fn declarations(&mut self, declarations: &[Declared<'a>]) {
        self.steps += 1;
        for declared in declarations {
            if self.found.parameters.is_some() || self.steps > MOST_STEPS {
                return;
            }
            let file = declared.file;
            if !matches!(declared.kind, Kind::Interface(_) | Kind::Alias(_)) {
                self.found.docs.push(declared.doc());
            }
            match declared.kind {
                Kind::Class(class) => self.class(file, class),
                Kind::Function(function) => self.found.parameters = Some((file, &function.params)),
                Kind::Value(value) => self.value(file, value),
                Kind::Variable(variable) => {
                    if let Some(annotation) = &variable.type_annotation {
                        self.typed_as(file, &annotation.type_annotation);
                    }
                    variable.init.iter().for_each(|value| self.value(file, value));
                }
                _ => {}
            }
        }
    }

    fn value(&mut self, file: &'a File<'a>, value: &'a Expression<'a>) {
        self.found.last = Some((file, value.span()));
        match value {
            Expression::ParenthesizedExpression(it) => self.value(file, &it.expression),
            Expression::TSSatisfiesExpression(it) => {
                self.typed_as(file, &it.type_annotation);
                self.value(file, &it.expression);
            }
            Expression::TSAsExpression(it) => {
                self.typed_as(file, &it.type_annotation);
                self.value(file, &it.expression);
            }
            Expression::Identifier(it) => {
                self.declarations(&names::local(self.files, file, &it.name))
            }
            Expression::ObjectExpression(it) => self.object(file, it),
            Expression::ClassExpression(it) => self.class(file, it),
            Expression::FunctionExpression(it) => self.found.parameters = Some((file, &it.params)),
            Expression::ArrowFunctionExpression(it) => {
                self.found.parameters = Some((file, &it.params));
            }
            _ => {}
        }
    }

    fn typed_as(&mut self, file: &'a File<'a>, kind: &'a TSType<'a>) {
        match kind {
            TSType::TSTypeReference(it) if it.type_name.span().source_text(file.text) == "Tool" => {
                let argument = it.type_arguments.as_ref().and_then(|it| it.params.first());
                self.found.promised = argument.map(|kind| (file, kind));
            }
            kind => self.found.opaque |= !kind.is_const_type_reference(),
        }
    }

    fn object(&mut self, file: &'a File<'a>, object: &'a ObjectExpression<'a>) {
        for member in object.properties.iter().filter_map(|it| it.as_property()) {
            self.key(file, &member.key);
            if member.key.is_specific_static_name("handler") {
                self.found.docs.push(Doc::before(file, member.span.start));
                self.value(file, &member.value);
            }
        }
    }

    fn class(&mut self, file: &'a File<'a>, class: &'a Class<'a>) {
        self.found.last = Some((file, class.id.as_ref().map_or(class.span, |id| id.span)));
        for member in &class.body.body {
            let Some(key) = member.property_key() else { continue };
            if member.r#static() {
                self.key(file, key);
            } else if key.is_specific_static_name("execute") && self.found.parameters.is_none() {
                self.found.docs.push(Doc::before(file, member.span().start));
                match member {
                    ClassElement::MethodDefinition(it) => {
                        self.found.parameters = Some((file, &it.value.params));
                    }
                    ClassElement::PropertyDefinition(it) => {
                        self.found.opaque |= it.type_annotation.is_some();
                        return it.value.iter().for_each(|value| self.value(file, value));
                    }
                    _ => {}
                }
            }
        }
        if let Some(base) = class.heritage.as_ref().filter(|_| self.found.parameters.is_none()) {
            self.value(file, &base.expression);
        }
    }

    fn key(&mut self, file: &File<'_>, key: &PropertyKey<'_>) {
        if let Some(name) = key.static_name() {
            self.found.keys.entry(name.into_owned()).or_insert_with(|| file.place(key.span()));
        }
    }

    fn signature(self) -> Signature {
        let described = self.found.docs.iter().find(|doc| !doc.text.is_empty());
        Signature {
            description: described.map(|doc| doc.text.clone()).unwrap_or_default(),
            input: self.input(),
            keys: self.found.keys,
        }
    }

    fn input(&self) -> Result<Value, Flaw> {
        let Found { parameters, promised, opaque, last, docs, .. } = &self.found;
        let parameter = parameters.and_then(|(file, all)| Some((file, all.items.first()?)));
        let written = parameter
            .and_then(|(file, it)| Some((file, &it.type_annotation.as_ref()?.type_annotation)));
        let Some((file, kind)) = written.or(*promised) else {
            // A type that the author gave and that went unread would leave arguments unchecked.
            let (file, span) = last.unwrap_or((&self.files[0], Span::empty(0)));
            let unread = parameters.is_none() || (*opaque && parameter.is_some());
            if unread && file.program.source_type.is_typescript() {
                let help = "Write the type on the parameter, or give the tool an `inputSchema`.";
                return Err(file.flaw(
                    span,
                    "The type of the handler's parameter cannot be found.",
                    help,
                ));
            }
            return Ok(json!({"type": "object"}));
        };
        if is_absent(kind) {
            return Ok(json!({"type": "object", "properties": {}}));
        }

        let mut schema = Mapper::new(self.files).map(&Scope::of(file), kind)?;
        if let Some(keywords) = schema.as_object_mut() {
            keywords.shift_remove("description");
        }
        if schema == json!({}) {
            return Ok(json!({"type": "object"}));
        }
        if schema["type"] != "object" {
            let message = "The handler's first parameter must be one object type, whose members \
                           are the tool's arguments.";
            return Err(file.flaw(kind.span(), message, GIVE_A_SCHEMA));
        }
        let descriptions = docs.iter().flat_map(Doc::parameters);
        let descriptions =
            descriptions.map(|(name, text)| (name.into(), "description", text.into()));
        let defaults = parameter.into_iter().flat_map(|(_, it)| defaults(it));
        for (name, keyword, value) in descriptions.chain(defaults.map(|it| (it.0, "default", it.1)))
        {
            let property = schema.get_mut("properties").and_then(|all| all.get_mut::<String>(name));
            if let Some(Value::Object(property)) = property {
                property.entry(keyword).or_insert(value);
            }
        }
        Ok(schema)
    }
}

/// What `{ days = 3 }` gives each argument.
fn defaults(parameter: &FormalParameter<'_>) -> Vec<(String, Value)> {
    let BindingPattern::ObjectPattern(pattern) = &parameter.pattern else { return Vec::new() };
    let defaults = pattern.properties.iter().filter_map(|member| match &member.value {
        BindingPattern::AssignmentPattern(it) => {
            Some((member.key.static_name()?.into_owned(), constant(&it.right)?))
        }
        _ => None,
    });
    defaults.collect()
}

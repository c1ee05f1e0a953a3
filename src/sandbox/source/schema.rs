//! Turns a TypeScript type into a JSON Schema, or says why it cannot.

use std::collections::HashMap;

use oxc::{
    ast::ast::{
        Expression, TSSignature, TSTupleElement, TSTupleType, TSType, TSTypeName,
        TSTypeOperatorOperator, TSTypeParameterDeclaration, TSTypeParameterInstantiation,
        TSTypeQueryExprName,
    },
    span::{GetSpan, Span},
};
use serde_json::{Value, json};

use super::{
    constants::{constant, enum_values, literal, type_of_constant},
    doc::Doc,
    files::{File, Files},
    names::{self, Declared, Kind},
    shapes::{self, Shape},
};
use crate::{model::json_size, sandbox::wire::Flaw};

pub(super) const GIVE_A_SCHEMA: &str = "Use a simpler type, or give the tool an `inputSchema`.";

/// Each use of a name is written out, so a few lines of types can stand for a huge schema.
const MOST_BYTES: usize = 8 << 20;
const DEEPEST: usize = 32;

/// Where a type is written, and what the type parameters mean there.
pub(super) struct Scope<'a> {
    file: &'a File<'a>,
    parameters: HashMap<&'a str, Value>,
}

impl<'a> Scope<'a> {
    pub(super) fn of(file: &'a File<'a>) -> Self {
        Self { file, parameters: HashMap::new() }
    }

    fn refuse(&self, span: Span, reason: &str) -> Flaw {
        let written = span.source_text(self.file.text).lines().next().unwrap_or_default();
        let written: String = written.chars().take(60).collect();
        self.file.flaw(span, format!("The type `{written}` {reason}."), GIVE_A_SCHEMA)
    }

    fn unmappable(&self, span: Span) -> Flaw {
        self.refuse(span, "cannot be made into a JSON Schema")
    }
}

pub(super) struct Mapper<'a> {
    files: &'a Files<'a>,
    depth: usize,
    bytes: usize,
}

impl<'a> Mapper<'a> {
    pub(super) fn new(files: &'a Files<'a>) -> Self {
        Self { files, depth: 0, bytes: 0 }
    }

    pub(super) fn map(&mut self, scope: &Scope<'a>, kind: &'a TSType<'a>) -> Result<Value, Flaw> {
        let schema = match kind {
            TSType::TSStringKeyword(_) => Some(json!({"type": "string"})),
            TSType::TSNumberKeyword(_) => Some(json!({"type": "number"})),
            TSType::TSBooleanKeyword(_) => Some(json!({"type": "boolean"})),
            TSType::TSNullKeyword(_) => Some(json!({"type": "null"})),
            TSType::TSObjectKeyword(_) => Some(json!({"type": "object"})),
            TSType::TSAnyKeyword(_) | TSType::TSUnknownKeyword(_) => Some(json!({})),
            TSType::TSNeverKeyword(_) => Some(json!({"not": {}})),
            TSType::TSParenthesizedType(it) => Some(self.map(scope, &it.type_annotation)?),
            TSType::TSLiteralType(it) => literal(&it.literal).map(|it| shapes::choice(vec![it])),
            TSType::TSArrayType(it) => {
                shapes::built_in("Array", &[self.map(scope, &it.element_type)?])
            }
            TSType::TSTupleType(it) => Some(self.tuple(scope, it)?),
            TSType::TSTypeLiteral(it) => Some(self.members(scope, &it.members)?.into_schema()),
            TSType::TSUnionType(it) => {
                let present = it.types.iter().filter(|it| !is_absent(it));
                Some(shapes::union(self.map_all(scope, present)?))
            }
            TSType::TSIntersectionType(it) => {
                let parts = self.map_all(scope, &it.types)?;
                let whole = parts.iter().try_fold(Shape::default(), |mut whole, part| {
                    whole.intersect(Shape::of(part)?);
                    Some(whole)
                });
                whole.map(Shape::into_schema)
            }
            TSType::TSTypeOperatorType(it) => match it.operator {
                TSTypeOperatorOperator::Readonly => Some(self.map(scope, &it.type_annotation)?),
                TSTypeOperatorOperator::Keyof => {
                    shapes::keys(&self.map(scope, &it.type_annotation)?)
                }
                TSTypeOperatorOperator::Unique => None,
            },
            TSType::TSIndexedAccessType(it) => {
                shapes::index(&self.map(scope, &it.object_type)?, &self.map(scope, &it.index_type)?)
            }
            TSType::TSTypeQuery(it) => self.type_of(scope, &it.expr_name),
            TSType::TSTypeReference(it) => {
                Some(self.named(scope, &it.type_name, it.type_arguments.as_deref())?)
            }
            _ => None,
        };
        schema.ok_or_else(|| scope.unmappable(kind.span()))
    }

    fn map_all(
        &mut self,
        scope: &Scope<'a>,
        kinds: impl IntoIterator<Item = &'a TSType<'a>>,
    ) -> Result<Vec<Value>, Flaw> {
        kinds.into_iter().map(|kind| self.map(scope, kind)).collect()
    }

    fn members(
        &mut self,
        scope: &Scope<'a>,
        members: &'a [TSSignature<'a>],
    ) -> Result<Shape, Flaw> {
        let mut shape = Shape::default();
        for member in members {
            match member {
                TSSignature::TSPropertySignature(it) => {
                    let name = it.key.static_name().ok_or_else(|| scope.unmappable(it.span))?;
                    let kind = it.type_annotation.as_ref().map(|it| &it.type_annotation);
                    let mut schema = kind.map_or(Ok(json!({})), |kind| self.map(scope, kind))?;
                    annotate(&mut schema, &Doc::before(scope.file, it.span.start), scope, it.span)?;
                    let may_be_absent =
                        kind.is_some_and(|kind| self.may_be_absent(scope.file, kind));
                    shape.set(&name, schema, !it.optional && !may_be_absent);
                }
                TSSignature::TSIndexSignature(it) => {
                    shape.rest = Some(self.map(scope, &it.type_annotation.type_annotation)?);
                }
                _ => return Err(scope.unmappable(member.span())),
            }
        }
        Ok(shape)
    }

    /// Whether `undefined` is among a type's choices. The type has been mapped, so it is finite.
    fn may_be_absent(&self, file: &'a File<'a>, kind: &'a TSType<'a>) -> bool {
        match kind.without_parenthesized() {
            TSType::TSUnionType(it) => it.types.iter().any(|it| self.may_be_absent(file, it)),
            TSType::TSTypeReference(it) => self.find(file, &it.type_name).iter().any(|found| {
                matches!(found.kind, Kind::Alias(it) if self.may_be_absent(found.file, &it.type_annotation))
            }),
            kind => is_absent(kind),
        }
    }

    fn tuple(&mut self, scope: &Scope<'a>, tuple: &'a TSTupleType<'a>) -> Result<Value, Flaw> {
        let (mut items, mut least) = (Vec::new(), 0);
        for element in &tuple.element_types {
            let (element, optional) = match element {
                TSTupleElement::TSNamedTupleMember(it) => (&it.element_type, it.optional),
                element => (element, false),
            };
            let (kind, optional) = match element {
                TSTupleElement::TSOptionalType(it) => (&it.type_annotation, true),
                TSTupleElement::TSRestType(_) => return Err(scope.unmappable(tuple.span)),
                element => (element.to_ts_type(), optional),
            };
            items.push(self.map(scope, kind)?);
            least += usize::from(!optional);
        }
        // Some clients need `items`, and all understand it.
        let any = shapes::union(items.clone());
        let mut schema =
            json!({"type": "array", "items": any, "minItems": least, "maxItems": items.len()});
        if items.iter().any(|item| *item != any) {
            schema["prefixItems"] = items.into();
        }
        Ok(schema)
    }

    /// `typeof NAME`, for a constant that is written out with `as const`.
    fn type_of(&self, scope: &Scope<'a>, name: &'a TSTypeQueryExprName<'a>) -> Option<Value> {
        let found = self.find(scope.file, name.as_ts_type_name()?);
        found.iter().find_map(|found| match found.kind {
            Kind::Variable(it) => match it.init.as_ref()? {
                Expression::TSAsExpression(it) if it.type_annotation.is_const_type_reference() => {
                    constant(&it.expression).map(type_of_constant)
                }
                _ => None,
            },
            _ => None,
        })
    }

    fn find(&self, file: &'a File<'a>, name: &'a TSTypeName<'a>) -> Vec<Declared<'a>> {
        match name {
            TSTypeName::IdentifierReference(it) => names::local(self.files, file, &it.name),
            TSTypeName::QualifiedName(it) => (self.find(file, &it.left).iter())
                .filter(|found| matches!(found.kind, Kind::Module))
                .flat_map(|module| names::exported(self.files, module.file, &it.right.name))
                .collect(),
            TSTypeName::ThisExpression(_) => Vec::new(),
        }
    }

    fn named(
        &mut self,
        scope: &Scope<'a>,
        name: &'a TSTypeName<'a>,
        arguments: Option<&'a TSTypeParameterInstantiation<'a>>,
    ) -> Result<Value, Flaw> {
        let span = name.span();
        if self.depth > DEEPEST {
            return Err(scope.refuse(span, "contains itself, or is nested too deeply"));
        }
        let written = span.source_text(scope.file.text);
        let arguments = self.map_all(scope, arguments.iter().flat_map(|it| &it.params))?;
        let found = self.find(scope.file, name);
        self.depth += 1;
        let schema = match scope.parameters.get(written) {
            Some(schema) => Some(schema.clone()),
            None if found.is_empty() => (shapes::built_in(written, &arguments))
                .or_else(|| self.enum_member(scope.file, name)),
            None => self.declared(&found, &arguments)?,
        };
        self.depth -= 1;
        self.bytes += schema.as_ref().map_or(0, json_size);
        match schema {
            Some(_) if self.bytes > MOST_BYTES => Err(scope.refuse(span, "is too large")),
            Some(schema) => Ok(schema),
            None if found.iter().any(|it| matches!(it.kind, Kind::Foreign)) => {
                Err(scope.refuse(span, "is not imported from a file of the folder"))
            }
            None => Err(scope.unmappable(span)),
        }
    }

    /// The type among a name's declarations. Interfaces of one name are merged.
    fn declared(
        &mut self,
        found: &[Declared<'a>],
        arguments: &[Value],
    ) -> Result<Option<Value>, Flaw> {
        let mut schema: Option<Value> = None;
        for declared in found {
            let mut scope = Scope::of(declared.file);
            let (mut own, span) = match declared.kind {
                Kind::Alias(it) => {
                    self.bind(&mut scope, it.type_parameters.as_deref(), arguments)?;
                    (self.map(&scope, &it.type_annotation)?, it.id.span)
                }
                Kind::Enum(it) => {
                    let values = enum_values(it).ok_or_else(|| scope.unmappable(it.id.span))?;
                    (shapes::choice(values), it.id.span)
                }
                Kind::Interface(it) => {
                    self.bind(&mut scope, it.type_parameters.as_deref(), arguments)?;
                    let mut shape = schema.as_ref().and_then(Shape::of).unwrap_or_default();
                    for base in &it.extends {
                        let schema =
                            self.named(&scope, &base.type_name, base.type_arguments.as_deref())?;
                        shape
                            .extend(Shape::of(&schema).ok_or_else(|| scope.unmappable(base.span))?);
                    }
                    shape.extend(self.members(&scope, &it.body.body)?);
                    (shape.into_schema(), it.id.span)
                }
                _ => continue,
            };
            annotate(&mut own, &declared.doc(), &scope, span)?;
            schema = Some(own);
        }
        Ok(schema)
    }

    fn bind(
        &mut self,
        scope: &mut Scope<'a>,
        parameters: Option<&'a TSTypeParameterDeclaration<'a>>,
        arguments: &[Value],
    ) -> Result<(), Flaw> {
        for (index, parameter) in parameters.iter().flat_map(|it| &it.params).enumerate() {
            let schema = match (arguments.get(index), &parameter.default) {
                (Some(schema), _) => schema.clone(),
                (None, Some(default)) => self.map(scope, default)?,
                (None, None) => return Err(scope.refuse(parameter.span, "is given no argument")),
            };
            scope.parameters.insert(parameter.name.name.as_str(), schema);
        }
        Ok(())
    }

    /// `Unit.Celsius`
    fn enum_member(&self, file: &'a File<'a>, name: &'a TSTypeName<'a>) -> Option<Value> {
        let TSTypeName::QualifiedName(name) = name else { return None };
        self.find(file, &name.left).iter().find_map(|found| {
            let Kind::Enum(it) = found.kind else { return None };
            let mut members = it.body.members.iter().zip(enum_values(it)?);
            let named = members.find(|it| it.0.id.static_name() == name.right.name.as_str());
            Some(shapes::choice(vec![named?.1]))
        })
    }
}

fn annotate(schema: &mut Value, doc: &Doc, scope: &Scope<'_>, span: Span) -> Result<(), Flaw> {
    let annotated = schema.as_object_mut().map_or(Ok(()), |schema| doc.annotate(schema));
    annotated.map_err(|message| scope.file.flaw(span, message, "Write it as in @minimum 1."))
}

pub(super) fn is_absent(kind: &TSType<'_>) -> bool {
    matches!(kind, TSType::TSUndefinedKeyword(_) | TSType::TSVoidKeyword(_))
}

//! Turns one file into JavaScript.

use std::path::Path;

use oxc::{
    allocator::Allocator,
    codegen::{Codegen, CodegenOptions, CommentOptions},
    parser::Parser,
    semantic::SemanticBuilder,
    span::Span,
    transformer::{TransformOptions, Transformer},
};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::files::{File, imports};
use crate::sandbox::wire::Flaw;

#[derive(Default)]
pub(super) struct Stripped {
    pub(super) code: String,
    /// See [`SourceFile::lines`](crate::sandbox::wire::SourceFile::lines).
    pub(super) lines: Vec<[u32; 3]>,
    /// Those that are left at run time.
    pub(super) imports: Vec<(String, Span)>,
}

pub(super) fn strip<'a>(
    allocator: &'a Allocator,
    file: &File<'a>,
    flaws: &mut Vec<Flaw>,
) -> Stripped {
    if file.is_json() {
        return json_module(file, flaws);
    }
    // The file's own tree keeps its types, for the schema.
    let mut program = Parser::new(allocator, file.text, file.program.source_type).parse().program;
    let checked =
        SemanticBuilder::new().with_check_syntax_error(true).with_enum_eval(true).build(&program);
    flaws.extend(checked.diagnostics.errors().map(|error| file.syntax_error(error)));
    let scoping = checked.semantic.into_scoping();

    let path = Path::new(&file.name);
    let transformed = Transformer::new(allocator, path, &TransformOptions::default())
        .build_with_scoping(scoping, &mut program);
    flaws.extend(transformed.diagnostics.errors().map(|error| file.syntax_error(error)));

    let options = CodegenOptions {
        source_map_path: Some(path.to_owned()),
        comments: CommentOptions::disabled(),
        ..CodegenOptions::default()
    };
    let printed = Codegen::new().with_options(options).build(&program);
    let mut lines: Vec<_> = (printed.map.iter().flat_map(|map| map.get_tokens()))
        .map(|token| [token.get_dst_line(), token.get_dst_col(), token.get_src_line()])
        .collect();
    lines.dedup_by_key(|[line, _, written]| (*line, *written));
    Stripped { code: printed.code, lines, imports: imports(&program) }
}

fn json_module(file: &File<'_>, flaws: &mut Vec<Flaw>) -> Stripped {
    if let Err(error) = serde_json::from_str::<IgnoredAny>(file.text) {
        let before = file.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let span = Span::empty(before.map(|line| line.len() as u32).sum());
        flaws.push(file.flaw(span, format!("This is not valid JSON: {error}."), "Correct it."));
    }
    let code = format!("export default JSON.parse({});", Value::from(file.text));
    Stripped { code, ..Stripped::default() }
}

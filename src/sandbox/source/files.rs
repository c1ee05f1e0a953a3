//! Finds, reads and parses the files of one tool.

use std::{
    collections::HashMap,
    ops::Deref,
    path::{Component, Path, PathBuf},
};

use oxc::{
    allocator::Allocator,
    ast::ast::{
        ExportAllDeclaration, ExportFromDeclaration, Expression, ImportDeclaration,
        ImportExpression, Program, StringLiteral,
    },
    ast_visit::{Visit, walk},
    diagnostics::OxcDiagnostic,
    parser::Parser,
    span::{SourceType, Span},
};

use crate::{
    config::read_text,
    sandbox::wire::{Flaw, Place},
};

const LARGEST_FILE: u64 = 4 << 20;
const MOST_FILES: usize = 500;

pub(super) struct File<'a> {
    pub(super) index: usize,
    /// Its path inside the folder, with `/` between the parts.
    pub(super) name: String,
    pub(super) text: &'a str,
    /// Empty for JSON.
    pub(super) program: &'a Program<'a>,
    /// A failure matters only if the import is used.
    links: HashMap<String, Result<usize, Flaw>>,
}

impl File<'_> {
    pub(super) fn is_json(&self) -> bool {
        self.name.to_lowercase().ends_with(".json")
    }

    pub(super) fn place(&self, span: Span) -> Place {
        Place { file: self.index, bytes: span.start as usize..span.end as usize }
    }

    pub(super) fn flaw(&self, span: Span, message: impl Into<String>, help: &str) -> Flaw {
        Flaw { place: Some(self.place(span)), ..flaw(message, help) }
    }

    pub(super) fn syntax_error(&self, error: &OxcDiagnostic) -> Flaw {
        let label = error.labels.iter().find(|it| it.primary()).or(error.labels.last());
        let span = label.map_or(Span::empty(0), |it| Span::sized(it.offset(), it.len()));
        let message = format!("{}.", error.message.trim_end_matches('.'));
        self.flaw(span, message, error.help.as_deref().unwrap_or("Correct the syntax."))
    }
}

fn flaw(message: impl Into<String>, help: &str) -> Flaw {
    Flaw { message: message.into(), help: help.to_owned(), place: None }
}

/// The tool's own file comes first.
pub(super) struct Files<'a>(Vec<File<'a>>);

impl<'a> Deref for Files<'a> {
    type Target = [File<'a>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> Files<'a> {
    pub(super) fn gather(
        allocator: &'a Allocator,
        folder: &Path,
        entry: &Path,
        flaws: &mut Vec<Flaw>,
    ) -> Self {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let mut files = Self(Vec::new());
        let name = name_of(entry.strip_prefix(folder).unwrap_or(entry));
        if let Err(flaw) = files.add(allocator, name, entry, flaws) {
            flaws.push(flaw);
        }
        let mut next = 0;
        while let Some(file) = files.get(next) {
            let importer = file.name.clone();
            for (specifier, _) in imports(file.program) {
                let link = resolve(folder, &importer, &specifier).and_then(|name| {
                    match files.iter().position(|file| file.name == name) {
                        Some(known) => Ok(known),
                        None => files.add(allocator, name.clone(), &folder.join(name), flaws),
                    }
                });
                files.0[next].links.insert(specifier, link);
            }
            next += 1;
        }
        files
    }

    fn add(
        &mut self,
        allocator: &'a Allocator,
        name: String,
        path: &Path,
        flaws: &mut Vec<Flaw>,
    ) -> Result<usize, Flaw> {
        if self.len() >= MOST_FILES || path.metadata().is_ok_and(|it| it.len() > LARGEST_FILE) {
            let limits = format!("{MOST_FILES} files of {} MB each", LARGEST_FILE >> 20);
            let message = format!("{name} is too much: a tool is at most {limits}.");
            return Err(flaw(message, "Keep large data in a database."));
        }
        let text = read_text(path).map_err(|problem| {
            flaw(problem.message.replace("this file", &name), &problem.help.unwrap_or_default())
        })?;
        let text = allocator.alloc_str(&text);
        let kind = SourceType::from_path(name.to_lowercase());
        let code = if kind.is_ok() { text } else { "" };
        let parsed =
            Parser::new(allocator, code, kind.unwrap_or_default().with_module(true)).parse();
        let program = allocator.alloc(parsed.program);
        let file = File { index: self.len(), name, text, program, links: HashMap::new() };
        flaws.extend(parsed.diagnostics.errors().take(10).map(|error| file.syntax_error(error)));
        self.0.push(file);
        Ok(self.len() - 1)
    }

    /// The file that `specifier`, written at `span` of the file `from`, stands for.
    pub(super) fn follow(&self, from: usize, specifier: &str, span: Span) -> Result<usize, Flaw> {
        let link = self[from].links.get(specifier).cloned();
        link.unwrap_or_else(|| Err(not_relative(specifier)))
            .map_err(|flaw| Flaw { place: Some(self[from].place(span)), ..flaw })
    }
}

fn name_of(path: &Path) -> String {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.collect::<PathBuf>().to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The name of the file that an import stands for, by TypeScript's rules.
fn resolve(folder: &Path, importer: &str, specifier: &str) -> Result<String, Flaw> {
    if !matches!(specifier.split('/').next(), Some("." | "..")) {
        return Err(not_relative(specifier));
    }
    let outside =
        || flaw(format!("{specifier:?} is outside the folder."), "Copy the file into the folder.");
    let mut path = Path::new(importer).parent().map(Path::to_owned).unwrap_or_default();
    for part in specifier.split('/') {
        match part {
            "" | "." => {}
            ".." if path.pop() => {}
            ".." => return Err(outside()),
            part => path.push(part),
        }
    }
    let name = name_of(&path);
    let typed = [(".js", ".ts"), (".mjs", ".mts")]
        .into_iter()
        .filter_map(|(built, written)| Some(format!("{}{written}", name.strip_suffix(built)?)));
    let endings = ["", ".ts", ".js", ".d.ts", "/index.ts", "/index.js"];
    let mut names = typed.chain(endings.map(|it| format!("{name}{it}").trim_matches('/').into()));
    let name = names.find(|name| folder.join(name).is_file()).ok_or_else(|| {
        flaw(format!("There is no file {specifier:?}."), "Give its path from the importing file.")
    })?;

    let real = folder.join(&name).canonicalize().ok().zip(folder.canonicalize().ok());
    if !real.is_some_and(|(file, folder)| file.starts_with(folder)) {
        return Err(outside());
    }
    match name.to_lowercase().rsplit('.').next() {
        Some("ts" | "mts" | "js" | "mjs" | "json") => Ok(name),
        _ => {
            Err(flaw(format!("{specifier:?} is not a module."), "Import a .ts, .js or .json file."))
        }
    }
}

fn not_relative(specifier: &str) -> Flaw {
    let of_node = ["fs", "path", "os", "http", "https", "net", "crypto", "child_process", "url"];
    if specifier.starts_with("node:") || of_node.contains(&specifier) {
        flaw(
            format!("{specifier:?} is a part of Node, which scripts do not run in."),
            "Reach data with ctx.sql and ctx.fetch, and import only files of the folder.",
        )
    } else {
        flaw(
            format!(
                "{specifier:?} is not a relative path, and scripts cannot import npm packages."
            ),
            "Bundle the package into one ES module in the folder, as with `esbuild --bundle \
             --format=esm`, and import that by a path that begins with ./ or ../.",
        )
    }
}

/// Every specifier that is written out, with where.
pub(super) fn imports(program: &Program<'_>) -> Vec<(String, Span)> {
    let mut imports = Imports(Vec::new());
    imports.visit_program(program);
    imports.0
}

struct Imports(Vec<(String, Span)>);

impl Imports {
    fn add(&mut self, source: &StringLiteral<'_>) {
        self.0.push((source.value.to_string(), source.span));
    }
}

impl<'a> Visit<'a> for Imports {
    fn visit_import_declaration(&mut self, it: &ImportDeclaration<'a>) {
        self.add(&it.source);
    }

    fn visit_export_from_declaration(&mut self, it: &ExportFromDeclaration<'a>) {
        self.add(&it.source);
    }

    fn visit_export_all_declaration(&mut self, it: &ExportAllDeclaration<'a>) {
        self.add(&it.source);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        if let Expression::StringLiteral(source) = &it.source {
            self.add(source);
        }
        walk::walk_import_expression(self, it);
    }
}

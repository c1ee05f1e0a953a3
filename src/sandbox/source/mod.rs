//! From the files that an author wrote to JavaScript, and to what their types say.

mod constants;
mod doc;
mod files;
mod names;
mod schema;
mod shapes;
mod signature;
mod strip;
#[cfg(test)]
mod tests;

use std::path::Path;

use oxc::allocator::Allocator;

use self::files::Files;
use super::wire::{Compiled, Module, SourceFile};

/// Compiles `entry`, and the files of `folder` that it imports.
pub(super) fn compile(folder: &Path, entry: &Path) -> Compiled {
    let allocator = Allocator::default();
    let mut compiled = Compiled::default();
    let files = Files::gather(&allocator, folder, entry, &mut compiled.flaws);
    compiled.files = (files.iter())
        .map(|file| SourceFile { name: file.name.clone(), text: file.text.into(), lines: vec![] })
        .collect();
    if !compiled.flaws.is_empty() {
        return compiled;
    }

    // An import that only brings types is gone once they are stripped, and need not be runnable.
    let mut needed = vec![0];
    while let Some(index) = needed.pop() {
        let file = &files[index];
        if compiled.program.modules.contains_key(&file.name) {
            continue;
        }
        let stripped = strip::strip(&allocator, file, &mut compiled.flaws);
        let mut module = Module { code: stripped.code, links: Default::default() };
        for (specifier, span) in stripped.imports.into_iter().filter(|it| it.0 != "doorkeep") {
            match files.follow(index, &specifier, span) {
                Ok(target) => {
                    module.links.insert(specifier, files[target].name.clone());
                    needed.push(target);
                }
                Err(flaw) => compiled.flaws.push(flaw),
            }
        }
        compiled.files[index].lines = stripped.lines;
        compiled.program.modules.insert(file.name.clone(), module);
    }
    compiled.program.entry.clone_from(&files[0].name);
    compiled.signatures = signature::of_exports(&files);
    compiled
}

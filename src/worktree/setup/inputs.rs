//! Guesses which files a setup step reads. It errs towards yes, since a step that runs for nothing costs only time.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::config::SetupCommand;
use crate::fs::{self, path};
use crate::text::wildcard;

/// Names of files, and of folders, that package managers read without being told to.
const MANIFESTS: &str = "*.lock *.lockb *.lockfile *-lock.* *.lock.* package.json npm-shrinkwrap.json pnpm-workspace.yaml .npmrc \
    .yarnrc* .yarn .nvmrc deno.json* patches *.prisma requirements* constraints*.txt pyproject.toml setup.py setup.cfg Pipfile \
    environment.y*ml .python-version Cargo.toml rust-toolchain* go.mod go.sum go.work Gemfile *.gemspec composer.json mix.exs \
    pom.xml *.gradle *.gradle.kts *.versions.toml *.csproj *.fsproj Directory.*.props packages.config Package.swift \
    Package.resolved Podfile pubspec.yaml *.cabal stack.yaml build.zig.zon conanfile.* vcpkg.json .tool-versions mise.toml .gitmodules";

/// Programs that read only what they are given. Run again for nothing, they would fail or overwrite an edit.
const PLAIN_PROGRAMS: &[&str] = &["cp", "ln", "mkdir", "touch", "install", "rsync", "createdb"];

/// A step with one of these words may read any source file.
const BUILDING: &[&str] = &["build", "compile", "generate", "codegen"];

/// The file in which a word, such as `make` or the `run` of `npm run`, finds its recipes.
const RECIPES: &[(&str, &str)] = &[
    ("make", "Makefile"),
    ("make", "GNUmakefile"),
    ("just", "justfile"),
    ("task", "Taskfile.yml"),
    ("rake", "Rakefile"),
    ("run", "package.json"),
];

pub(super) fn is_plain(step: &SetupCommand) -> bool {
    PLAIN_PROGRAMS.contains(&step.command.as_str())
}

pub(super) fn reads_any(step: &SetupCommand, checkout: &Path, changed: &[PathBuf]) -> bool {
    let own_words = words(&step.command_line());
    if is_plain(step) {
        return names_any(&own_words, changed);
    }
    if BUILDING.iter().any(|word| own_words.contains(*word)) {
        return !changed.is_empty();
    }
    changed.iter().any(|file| is_manifest(file)) || names_any(&with_scripts(own_words, checkout), changed)
}

fn names_any(words: &BTreeSet<String>, files: &[PathBuf]) -> bool {
    files.iter().any(|file| words.iter().any(|word| names(word, file)))
}

fn is_manifest(file: &Path) -> bool {
    let mut parts = file.iter().filter_map(|part| part.to_str());
    parts.any(|part| MANIFESTS.split_whitespace().any(|pattern| wildcard::matches(pattern, part)))
}

/// The words of a command or a script that could be paths.
fn words(text: &str) -> BTreeSet<String> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"-_./*+@".contains(c)));
    words.filter(|word| word.contains(char::is_alphanumeric)).map(str::to_owned).collect()
}

/// Adds the words of the scripts and recipes that these words name, and of those that they name in turn.
fn with_scripts(mut found: BTreeSet<String>, checkout: &Path) -> BTreeSet<String> {
    const DEPTH: usize = 3;
    let recipes: Vec<_> =
        RECIPES.iter().filter(|(word, _)| found.contains(*word)).map(|(_, file)| (*file).to_owned()).collect();
    found.extend(recipes);
    let mut unread = found.clone();
    for _ in 0..DEPTH {
        let files =
            unread.iter().map(|word| path::normalise(&checkout.join(word))).filter(|file| file.starts_with(checkout));
        let scripts = files.filter_map(|file| fs::read_text(&file, fs::MIB / 16).ok().flatten());
        unread = scripts.flat_map(|script| words(&script)).filter(|word| !found.contains(word)).collect();
        found.extend(unread.iter().cloned());
    }
    found
}

/// Whether a word stands for a file or a folder above it. The script may have changed its directory, or used a variable.
fn names(word: &str, file: &Path) -> bool {
    let word = word.trim_start_matches(['.', '/']).trim_end_matches('/');
    file.ancestors().filter_map(Path::to_str).filter(|name| !name.is_empty()).any(|name| {
        let name = name.trim_start_matches('.');
        wildcard::matches(word, name) || Path::new(name).ends_with(word) || Path::new(word).ends_with(name)
    })
}

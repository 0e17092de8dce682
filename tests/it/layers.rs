//! Dependencies point down: between modules, as the table in `ARCHITECTURE.md` says, and between the files of one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A module's path below the crate, such as `["worktree", "guard"]`.
type Module = Vec<String>;

/// Each source file's code, without its comments and its tests.
fn sources() -> BTreeMap<Module, String> {
    let src = Path::new(ROOT).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
    let mut sources = BTreeMap::new();
    for file in files.filter(|file| file.extension().is_some_and(|kind| kind == "rs")) {
        let name: PathBuf = file.strip_prefix(&src).unwrap().with_extension("");
        let module: Module =
            name.iter().map(|part| part.to_str().unwrap().into()).filter(|part| part != "mod").collect();
        let is_for_tests = module.last().is_some_and(|last| last.ends_with("tests") || last == "fuzzing");
        if !is_for_tests && !["lib", "main", "generated", "testing"].contains(&module[0].as_str()) {
            let text = std::fs::read_to_string(&file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            sources.insert(module, comment.replace_all(code, "").into_owned());
        }
    }
    sources
}

/// The paths that a text names, with each group such as `a::{b, c}` spelled out.
fn paths(code: &str) -> Vec<Vec<String>> {
    static PATH: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"\b((?:[a-z_]+::)+)(?:\{([^}]*)\}|(\w+))").unwrap());
    let mut all = Vec::new();
    for found in PATH.captures_iter(code) {
        let ends = found.get(2).or(found.get(3)).unwrap().as_str();
        for end in ends.split(',').filter_map(|end| end.split_whitespace().next()) {
            all.push(format!("{}{end}", &found[1]).split("::").map(Into::into).collect());
        }
    }
    all
}

/// The file that defines what a path in `from` names. A re-export leads on to its source.
fn resolve(sources: &BTreeMap<Module, String>, from: &Module, path: &[String]) -> Option<Module> {
    let mut at = from.clone();
    for (n, part) in path.iter().enumerate() {
        let child = [at.clone(), vec![part.clone()]].concat();
        match part.as_str() {
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            "self" => {}
            _ if sources.contains_key(&child) => at = child,
            _ if n == 0 => return None,
            _ => {
                let exports =
                    re_exports().find_iter(sources.get(&at)?).flat_map(|line| paths(line.as_str())).collect::<Vec<_>>();
                let source = exports.iter().find(|export| export.last() == Some(part));
                return source.map_or(Some(at.clone()), |export| resolve(sources, &at, export));
            }
        }
    }
    Some(at)
}

fn re_exports() -> &'static Regex {
    static PATTERN: std::sync::LazyLock<Regex> =
        std::sync::LazyLock::new(|| Regex::new(r"pub(\(\w+\))? use [^;]*;").unwrap());
    &PATTERN
}

/// The files that each file uses.
fn dependencies() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let mut all = BTreeMap::new();
    for (module, code) in &sources {
        let named = paths(&re_exports().replace_all(code, ""));
        let used = named.iter().filter_map(|path| resolve(&sources, module, path));
        all.insert(module.clone(), used.filter(|other| other != module && !other.is_empty()).collect());
    }
    all
}

#[test]
fn no_module_depends_on_one_above_it() {
    let map = std::fs::read_to_string(Path::new(ROOT).join("ARCHITECTURE.md")).unwrap();
    let table = map.split("\n\n").find(|part| part.starts_with("| Layer")).unwrap();
    let order: Vec<_> = table.split('`').skip(1).step_by(2).collect();
    let rank = |module: &Module| order.iter().position(|name| *name == module[0]).expect(&module[0]);
    let mut upward = Vec::new();
    for (module, used) in dependencies() {
        let above = used.iter().filter(|other| rank(other) < rank(&module));
        upward.extend(above.map(|other| format!("{} uses {}", module.join("::"), other.join("::"))));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

/// Every file that one uses, directly or through others.
fn reach<'a>(dependencies: &'a BTreeMap<Module, BTreeSet<Module>>, from: &'a Module) -> BTreeSet<&'a Module> {
    let mut reached = BTreeSet::new();
    let mut waiting = vec![from];
    while let Some(module) = waiting.pop() {
        waiting.extend(dependencies[module].iter().filter(|other| reached.insert(*other)));
    }
    reached
}

#[test]
fn no_file_depends_on_itself_through_others() {
    let dependencies = dependencies();
    let mut in_cycles = Vec::new();
    for (module, used) in &dependencies {
        let back = used.iter().filter(|other| reach(&dependencies, other).contains(module));
        in_cycles.extend(back.map(|other| format!("{} uses {}", module.join("::"), other.join("::"))));
    }
    assert!(in_cycles.is_empty(), "{in_cycles:#?}");
}

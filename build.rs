//! Compiles the data folders in.
//!
//! Parsing TOML would double the hook's time. So each harness, program and rule becomes a small
//! JSON string beside the keys that say when it is needed, and a call decodes only those.
#![expect(clippy::disallowed_methods, clippy::print_stdout, reason = "cargo speaks to a build script that way")]

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Fallible<()> {
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let write = |name: &str, rows: Vec<String>| fs::write(out.join(name), format!("&[\n{}\n]", rows.join(",\n")));

    let mut harnesses = documents("harnesses")?;
    // The hook never starts a harness, so it need not decode how.
    let headless = harnesses.iter_mut().map(|(id, harness)| {
        let table = harness.as_object_mut().and_then(|harness| harness.remove("headless")).unwrap_or_default();
        format!("({id:?}, {:?})", table.to_string())
    });
    write("headless.rs", headless.collect())?;
    write(
        "harnesses.rs",
        harnesses.iter().map(|(id, harness)| format!("({id:?}, {:?})", harness.to_string())).collect(),
    )?;

    let (mut programs, mut writers, mut rules, mut examples) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (pack, document) in documents("policies")? {
        for program in list(&document["program"]) {
            let mut unnamed = program.clone();
            unnamed["names"] = Value::Array(Vec::new());
            for name in list(&program["names"]).into_iter().filter_map(Value::as_str) {
                let (first, subcommand) = name.split_once(' ').unwrap_or((name, ""));
                let rows = if pack == "writers" { &mut writers } else { &mut programs };
                rows.push(format!("({first:?}, {subcommand:?}, {:?})", unnamed.to_string()));
            }
        }
        for mut rule in list(&document["rule"]).into_iter().cloned() {
            let own_examples = rule.as_object_mut().and_then(|rule| rule.remove("examples")).unwrap_or_default();
            let (id, keys) = (rule["id"].as_str().ok_or("a rule has no id")?, keys(&rule));
            rules.push(format!(
                "Packed {{ id: {id:?}, pack: {pack:?}, keys: &{keys:?}, json: {:?} }}",
                rule.to_string()
            ));
            examples.push(format!("({id:?}, {:?})", own_examples.to_string()));
        }
    }
    write("programs.rs", programs)?;
    write("writers.rs", writers)?;
    write("rules.rs", rules)?;
    write("examples.rs", examples)?;

    write("templates.rs", texts("templates")?)?;
    write("office_page.rs", texts("src/office/page")?)?;
    Ok(())
}

/// A row for each file below a folder, with its name and its text.
fn texts(folder: &str) -> Fallible<Vec<String>> {
    let mut rows = Vec::new();
    for path in files(folder)? {
        let name = path.strip_prefix(folder)?.display().to_string();
        rows.push(format!("({name:?}, {:?})", fs::read_to_string(&path)?));
    }
    Ok(rows)
}

/// Every file below a folder, in a stable order.
fn files(folder: impl AsRef<Path>) -> Fallible<Vec<PathBuf>> {
    println!("cargo::rerun-if-changed={}", folder.as_ref().display());
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(path)? } else { vec![path] });
    }
    found.retain(|path| !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")));
    found.sort();
    Ok(found)
}

/// Each TOML file in a folder, by its stem.
fn documents(folder: &str) -> Fallible<Vec<(String, Value)>> {
    let read = |path: PathBuf| -> Fallible<_> {
        let document = toml_edit::de::from_str(&fs::read_to_string(&path)?)
            .map_err(|error| format!("{}: {error}", path.display()))?;
        Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), document))
    };
    files(folder)?.into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "toml")).map(read).collect()
}

fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

/// Each program that a command such as `"docker|podman volume rm"` names, with each word that may follow it.
fn command_keys(command: &str) -> Vec<(String, String)> {
    let mut words = command.split(' ');
    let (programs, next) =
        (words.next().unwrap_or_default(), words.find(|word| !word.contains('*')).unwrap_or_default());
    programs.split('|').flat_map(|program| next.split('|').map(move |word| (program.into(), word.into()))).collect()
}

/// What a call must do for a rule to be worth decoding: a key, and an operand unless that is empty.
/// `policy::rules::key` is the other half.
fn keys(rule: &Value) -> Vec<(String, String)> {
    let mut keys = Vec::new();
    for matcher in list(&rule["match"]) {
        let texts = |field: &str| list(&matcher[field]).into_iter().filter_map(Value::as_str);
        let present = ["statement", "credential"].into_iter().filter(|field| !matcher[*field].is_null());
        let tags = texts("access")
            .chain(texts("behaviour"))
            .chain(present)
            .map(|tag| (format!("@{}", tag.replace("replace", "write")), String::new()));
        let own: Vec<_> = texts("command").flat_map(command_keys).chain(tags).collect();
        keys.extend(if own.is_empty() { vec![("*".into(), String::new())] } else { own });
    }
    keys.sort();
    keys.dedup();
    keys
}

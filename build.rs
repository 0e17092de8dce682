//! Compiles the data folders in.
//!
//! Parsing TOML would double the hook's time. So each harness, program and rule becomes a small
//! JSON string beside the keys that say when it is needed, and a call decodes only those.
#![expect(clippy::disallowed_methods, reason = "a build script is configured through its environment")]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

type Fallible<T> = Result<T, Box<dyn Error>>;

fn main() -> Fallible<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let write = |name: &str, rows: Vec<String>| fs::write(out.join(name), format!("&[\n{}\n]", rows.join(",\n")));

    let harnesses = documents("harnesses")?;
    write(
        "harnesses.rs",
        harnesses.iter().map(|(id, harness)| format!("({id:?}, {:?})", harness.to_string())).collect(),
    )?;

    let (mut programs, mut rules, mut examples) = (Vec::new(), Vec::new(), Vec::new());
    for (pack, document) in documents("policies")? {
        for program in list(&document["program"]) {
            programs.push(format!("(&{:?}, {:?})", first_words(list(&program["names"])), program.to_string()));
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
    write("rules.rs", rules)?;
    write("examples.rs", examples)?;

    let templates = files("templates")?.into_iter().map(|path| -> Fallible<String> {
        Ok(format!("({:?}, {:?})", path.strip_prefix("templates")?.display().to_string(), fs::read_to_string(&path)?))
    });
    write("templates.rs", templates.collect::<Fallible<_>>()?)?;
    Ok(())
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

/// The programs that commands such as `"docker|podman volume rm"` start with.
fn first_words(commands: Vec<&Value>) -> Vec<&str> {
    let firsts = commands.into_iter().filter_map(|command| command.as_str()?.split(' ').next());
    let mut names: Vec<_> = firsts.flat_map(|first| first.split('|')).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// What a call must do for a rule to be worth decoding. `policy::rules::key` is the other half.
fn keys(rule: &Value) -> Vec<String> {
    let mut keys = Vec::new();
    for matcher in list(&rule["match"]) {
        let tagged =
            |field: &str| list(&matcher[field]).into_iter().filter_map(Value::as_str).map(|name| format!("@{name}"));
        let before = keys.len();
        keys.extend(first_words(list(&matcher["command"])).into_iter().map(str::to_owned));
        keys.extend(tagged("access").chain(tagged("behaviour")));
        keys.extend(
            ["statement", "credential"]
                .iter()
                .filter(|field| !matcher[**field].is_null())
                .map(|field| format!("@{field}")),
        );
        if keys.len() == before {
            keys.push("*".into());
        }
    }
    keys.sort();
    keys.dedup();
    keys
}

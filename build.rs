//! Compiles the data folders in.
//!
//! Parsing TOML would double the hook's time. So each harness, program and rule becomes a small
//! JSON string beside the keys that say when it is needed, and a call decodes only those.
#![expect(clippy::disallowed_methods, reason = "cargo speaks to a build script that way")]

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

/// A TOML file, as JSON.
struct DataFile {
    stem: String,
    value: Value,
}

/// Something that a call must do for a rule to be worth decoding. `policy::rules::key` is the other half.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RuleKey {
    /// A program, a tag such as `@write`, or `*` for any call.
    name: String,
    /// A pattern that one of the program's operands must match, unless it is empty.
    operand: String,
}

fn main() -> Fallible<()> {
    write_harnesses(data_files("harnesses")?)?;
    let packs = data_files("policies")?;
    write_programs(&packs)?;
    write_rules(&packs)?;
    write_table("templates.rs", &texts("templates")?)?;
    write_table("office_page.rs", &texts("src/office/page")?)
}

/// Writes a slice expression, for `include!`.
fn write_table(name: &str, rows: &[String]) -> Fallible<()> {
    let file = PathBuf::from(std::env::var("OUT_DIR")?).join(name);
    Ok(fs::write(file, format!("&[\n{}\n]", rows.join(",\n")))?)
}

fn write_harnesses(files: Vec<DataFile>) -> Fallible<()> {
    let mut harnesses = Vec::new();
    let mut headless = Vec::new();
    let mut borrowers = Vec::new();
    for DataFile { stem: id, mut value } in files {
        if !value["headless"].is_object() {
            return Err(format!("harnesses/{id}.toml needs a [headless] table: see src/agent/headless.rs").into());
        }
        // The hook never starts a harness, so it need not decode how.
        headless.push(json_row(&id, &take_field(&mut value, "headless")));
        // Every call through the lender's entries is tested against this, so it stands apart.
        if let Some(lender) = value["borrows"]["from"].as_str() {
            borrowers.push(format!("({id:?}, {lender:?}, {:?})", value["borrows"]["signature"].to_string()));
        }
        take_field(&mut value["borrows"], "signature");
        harnesses.push(json_row(&id, &value));
    }
    write_table("borrowers.rs", &borrowers)?;
    write_table("headless.rs", &headless)?;
    write_table("harnesses.rs", &harnesses)
}

fn write_programs(packs: &[DataFile]) -> Fallible<()> {
    let mut programs = Vec::new();
    let mut writers = Vec::new();
    for pack in packs {
        let rows = if pack.stem == "writers" { &mut writers } else { &mut programs };
        rows.extend(list(&pack.value["program"]).into_iter().flat_map(program_rows));
    }
    write_table("programs.rs", &programs)?;
    write_table("writers.rs", &writers)
}

/// One for each of its names.
fn program_rows(program: &Value) -> Vec<String> {
    let mut unnamed = program.clone();
    unnamed["names"] = Value::Array(Vec::new());
    let json = unnamed.to_string();
    let mut rows = Vec::new();
    for name in strings(&program["names"]) {
        let (first, subcommand) = name.split_once(' ').unwrap_or((name, ""));
        rows.push(format!("({first:?}, {subcommand:?}, {json:?})"));
    }
    rows
}

fn write_rules(packs: &[DataFile]) -> Fallible<()> {
    let mut rules = Vec::new();
    let mut examples = Vec::new();
    for DataFile { stem: pack, value } in packs {
        for mut rule in list(&value["rule"]).into_iter().cloned() {
            let own_examples = take_field(&mut rule, "examples");
            let id = rule["id"].as_str().ok_or("a rule has no id")?;
            let keys: Vec<_> = rule_keys(&rule).into_iter().map(|key| (key.name, key.operand)).collect();
            let json = rule.to_string();
            rules.push(format!("Packed {{ id: {id:?}, pack: {pack:?}, keys: &{keys:?}, json: {json:?} }}"));
            examples.push(json_row(id, &own_examples));
        }
    }
    write_table("rules.rs", &rules)?;
    write_table("examples.rs", &examples)
}

fn json_row(id: &str, value: &Value) -> String {
    format!("({id:?}, {:?})", value.to_string())
}

fn take_field(object: &mut Value, field: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.remove(field)).unwrap_or_default()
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

fn data_files(folder: &str) -> Fallible<Vec<DataFile>> {
    let mut found = Vec::new();
    for path in files(folder)?.into_iter().filter(|path| path.extension().is_some_and(|kind| kind == "toml")) {
        let text = fs::read_to_string(&path)?;
        let value = toml_edit::de::from_str(&text).map_err(|error| format!("{}: {error}", path.display()))?;
        found.push(DataFile { stem: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), value });
    }
    Ok(found)
}

/// A field that holds a list may also be absent, or hold one item.
fn list(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().collect(),
        Value::Null => Vec::new(),
        one => vec![one],
    }
}

fn strings(value: &Value) -> impl Iterator<Item = &str> {
    list(value).into_iter().filter_map(Value::as_str)
}

fn rule_keys(rule: &Value) -> BTreeSet<RuleKey> {
    list(&rule["match"]).into_iter().flat_map(matcher_keys).collect()
}

fn matcher_keys(matcher: &Value) -> Vec<RuleKey> {
    let mut keys: Vec<_> = strings(&matcher["command"]).flat_map(command_keys).collect();
    let present = ["statement", "credential"].into_iter().filter(|field| !matcher[*field].is_null());
    for tag in strings(&matcher["access"]).chain(strings(&matcher["behaviour"])).chain(present) {
        keys.push(RuleKey { name: format!("@{}", tag.replace("replace", "write")), operand: String::new() });
    }
    if keys.is_empty() {
        keys.push(RuleKey { name: "*".into(), operand: String::new() });
    }
    keys
}

/// Each program that a command such as `"docker|podman volume rm"` names, with each word that may follow it.
fn command_keys(command: &str) -> Vec<RuleKey> {
    let mut words = command.split_ascii_whitespace();
    let programs = words.next().unwrap_or_default();
    let operands = words.find(|word| *word != "**").unwrap_or_default();
    let mut keys = Vec::new();
    for program in programs.split('|') {
        keys.extend(operands.split('|').map(|operand| RuleKey { name: program.into(), operand: operand.into() }));
    }
    keys
}

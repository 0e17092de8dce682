//! Puts the base's examples into a file's documentation.
//!
//! An example runs apart from the item that it documents. So the old ones go to the end of the file, and the new ones
//! are turned into plain text where they stand.

use std::collections::BTreeSet;
use std::ops::Range;

use once_cell::sync::Lazy;
use regex::Regex;

use super::sections::{Splice, whole_lines};
use crate::snapshot::FileVersions;

/// The words after a fence with which rustdoc still runs or compiles the example.
const RUST_TAGS: [&str; 5] = ["", "rust", "should_panic", "no_run", "compile_fail"];

struct Example {
    range: Range<usize>,
    /// Without indentation or the marks of a comment.
    text: String,
}

/// The examples that both versions of a change have, in whichever of its files.
pub(super) struct Unchanged(BTreeSet<String>);

impl Unchanged {
    pub(super) fn in_rust<'a>(files: impl Iterator<Item = &'a FileVersions>) -> Self {
        Self::among(files.map(|file| [file.old_text(), file.new_text()]), rust_examples)
    }

    pub(super) fn in_python<'a>(files: impl Iterator<Item = &'a FileVersions>) -> Self {
        Self::among(files.map(|file| [file.old_text(), file.new_text()]), python_examples)
    }

    fn among<'a>(files: impl Iterator<Item = [&'a str; 2]>, examples_in: fn(&str) -> Vec<Example>) -> Self {
        let mut old = BTreeSet::new();
        let mut new = BTreeSet::new();
        for [old_text, new_text] in files {
            old.extend(examples_in(old_text).into_iter().map(|example| example.text));
            new.extend(examples_in(new_text).into_iter().map(|example| example.text));
        }
        Self(&old & &new)
    }

    #[cfg(any(test, fuzzing))]
    pub(super) fn in_either_language(old: &str, new: &str) -> Self {
        let [rust, python] = [rust_examples, python_examples].map(|it| Self::among([[old, new]].into_iter(), it));
        Self(&rust.0 | &python.0)
    }
}

/// Whether the old version of a page has lines of examples that the new one lacks.
pub(super) fn differ_in_page(old: &str, new: &str) -> bool {
    let new_lines: BTreeSet<_> = new.lines().map(str::trim).collect();
    let mut is_in_fence = false;
    let mut is_in_session = false;
    old.lines().map(str::trim).any(|line| {
        is_in_fence ^= line.starts_with("```");
        is_in_session = line.starts_with(">>>") || (is_in_session && !line.is_empty());
        (is_in_fence || is_in_session) && !new_lines.contains(line)
    })
}

/// The examples that only one version has.
struct Difference {
    lost: Vec<Example>,
    gained: Vec<Example>,
}

impl Difference {
    fn of(mut lost: Vec<Example>, mut gained: Vec<Example>, unchanged: &Unchanged) -> Self {
        lost.retain(|example| !unchanged.0.contains(&example.text));
        gained.retain(|example| !unchanged.0.contains(&example.text));
        Self { lost, gained }
    }

    /// `disarm` turns an example into plain text, and `ending` holds the lost ones.
    fn splice(&self, new: &str, disarm: fn(&str) -> String, ending: &str) -> Splice {
        let mut restored = new.to_owned();
        for Example { range, .. } in self.gained.iter().rev() {
            restored.replace_range(range.clone(), &disarm(&new[range.clone()]));
        }
        Splice {
            old_checks: self.lost.iter().map(|example| example.text.as_str()).collect(),
            new_checks: self.gained.iter().map(|example| example.text.as_str()).collect(),
            restored: whole_lines(&restored) + ending,
        }
    }
}

pub(super) fn splice_rust(old: &str, new: &str, unchanged: &Unchanged) -> Splice {
    let difference = Difference::of(rust_examples(old), rust_examples(new), unchanged);
    let mut ending = String::new();
    for (n, example) in difference.lost.iter().enumerate() {
        ending += "\n#[cfg(doctest)]\n";
        ending.extend(example.text.lines().map(|line| format!("/// {line}\n")));
        ending += &format!("mod base_doctest_{} {{}}\n", n + 1);
    }
    difference.splice(new, |example| example.replacen("```", "```ignore,", 1), &ending)
}

fn rust_examples(text: &str) -> Vec<Example> {
    let mut examples = Vec::new();
    let mut open: Option<Example> = None;
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let range = at..at + line.len();
        at = range.end;
        let Some(words) = ["///", "//!"].iter().find_map(|mark| line.trim().strip_prefix(mark)) else {
            open = None;
            continue;
        };
        let words = words.strip_prefix(' ').unwrap_or(words);
        let is_fence = words.trim_start().starts_with("```");
        match &mut open {
            Some(example) => {
                example.text += &format!("{words}\n");
                example.range.end = range.end;
                examples.extend(open.take_if(|_| is_fence).filter(|example| is_run_by_rustdoc(&example.text)));
            }
            None if is_fence => open = Some(Example { range, text: format!("{words}\n") }),
            None => {}
        }
    }
    examples
}

fn is_run_by_rustdoc(example: &str) -> bool {
    let tags = example.lines().next().unwrap_or_default().trim_start_matches([' ', '`']);
    tags.split([',', ' ']).all(|tag| RUST_TAGS.contains(&tag) || tag.starts_with("edition"))
}

pub(super) fn splice_python(old: &str, new: &str, unchanged: &Unchanged) -> Splice {
    let difference = Difference::of(python_examples(old), python_examples(new), unchanged);
    let mut ending = String::new();
    for (n, example) in difference.lost.iter().enumerate() {
        let docstring = &old[example.range.clone()];
        ending += &format!("globals().setdefault(\"__test__\", {{}})[\"base_doctest_{}\"] = {docstring}\n", n + 1);
    }
    difference.splice(new, |docstring| docstring.replace(">>>", ">> "), &ending)
}

/// The examples of one docstring share their variables, and count as one.
fn python_examples(text: &str) -> Vec<Example> {
    static DOCSTRING: Lazy<Regex> =
        Lazy::new(|| Regex::new(r#"(?s)[rR]?(?:""".*?"""|'''.*?''')"#).expect("built-in patterns compile"));
    let examples = DOCSTRING.find_iter(text).filter_map(|found| {
        let code = &found.as_str()[found.as_str().find(">>>")?..];
        Some(Example { range: found.range(), text: code.lines().map(|line| line.trim().to_owned() + "\n").collect() })
    });
    examples.collect()
}

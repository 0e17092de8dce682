//! Loads the YAML of a document's frontmatter, which anyone may have written.
//!
//! The loader copies a value for its anchor and for each alias, and recurses as deep as values nest. So a few lines
//! could fill the memory or the stack. Each text is measured first, and one that is too much counts as not parsing.

use std::collections::HashMap;

use yaml_rust2::parser::Parser;
use yaml_rust2::{Event, ScanError, Yaml, YamlLoader};

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_LOADED_BYTES: usize = 64 * 1024 * 1024;
const MAX_DEPTH: usize = 200;
const NODE_BYTES: usize = size_of::<Yaml>();

/// A mapping, or null for empty frontmatter. `None` for anything else.
pub(super) fn load(text: &str) -> Option<Yaml> {
    if text.len() > MAX_TEXT_BYTES {
        return None;
    }
    let mut budget = LoadingBudget { bytes_left: MAX_LOADED_BYTES };
    budget.spend_on(text)?;
    match first_document(text) {
        Ok(fields) => (fields.is_hash() || fields.is_null()).then_some(fields),
        // The loader has one type of error, so only its words tell this cause.
        Err(fault) if fault.info().contains("duplicated key") => load_entry_by_entry(text, &mut budget),
        Err(_) => None,
    }
}

fn first_document(text: &str) -> Result<Yaml, ScanError> {
    Ok(YamlLoader::load_from_str(text)?.into_iter().next().unwrap_or(Yaml::Null))
}

/// As with Commonplace, the last of a repeated key counts. Each key starts a line, so each entry can be read alone.
fn load_entry_by_entry(text: &str, budget: &mut LoadingBudget) -> Option<Yaml> {
    let lines: Vec<_> = text.lines().collect();
    let mut fields = yaml_rust2::yaml::Hash::new();
    for entry in lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '-', '#', ']', '}'])) {
        let entry = entry.join("\n");
        budget.spend_on(&entry)?;
        fields.extend(first_document(&entry).ok()?.into_hash().unwrap_or_default());
    }
    Some(Yaml::Hash(fields))
}

/// What a value will take once it is loaded.
#[derive(Clone, Copy)]
struct LoadedSize {
    bytes: usize,
    /// How many containers deep it is.
    height: usize,
}

struct MeasuredValue {
    /// The parser's number for its anchor, or 0.
    anchor: usize,
    size: LoadedSize,
}

struct LoadingBudget {
    bytes_left: usize,
}

impl LoadingBudget {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes)?;
        Some(())
    }

    /// Spends what loading would take. `None` if the text is too much, or no YAML.
    fn spend_on(&mut self, yaml: &str) -> Option<()> {
        let mut open_containers = Vec::new();
        let mut anchored = HashMap::new();
        let mut parser = Parser::new_from_str(yaml);
        loop {
            let value = match parser.next_token().ok()?.0 {
                Event::StreamEnd => return Some(()),
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    self.spend(NODE_BYTES)?;
                    open_containers.push(MeasuredValue { anchor, size: LoadedSize { bytes: NODE_BYTES, height: 1 } });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => open_containers.pop()?,
                Event::Scalar(text, _, anchor, _) => {
                    let size = LoadedSize { bytes: NODE_BYTES + text.len(), height: 0 };
                    self.spend(size.bytes)?;
                    MeasuredValue { anchor, size }
                }
                Event::Alias(anchor) => {
                    let size = anchored.get(&anchor).copied().unwrap_or(LoadedSize { bytes: NODE_BYTES, height: 0 });
                    self.spend(size.bytes)?;
                    MeasuredValue { anchor: 0, size }
                }
                _ => continue,
            };
            if open_containers.len() + value.size.height > MAX_DEPTH {
                return None;
            }
            if value.anchor > 0 {
                self.spend(value.size.bytes)?;
                anchored.insert(value.anchor, value.size);
            }
            if let Some(parent) = open_containers.last_mut() {
                parent.size.bytes += value.size.bytes;
                parent.size.height = parent.size.height.max(value.size.height + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parses(front: &str) -> bool {
        load(front).is_some()
    }

    fn nested(inner: &str) -> String {
        format!("{}{inner}{}", "[".repeat(150), "]".repeat(150))
    }

    /// Each key's value is `value`, with `PREVIOUS` as an alias of the one before.
    fn chain(first: &str, value: &str, length: usize) -> String {
        (1..=length).fold(format!("k0: &k0 {first}"), |front, n| {
            format!("{front}\nk{n}: &k{n} {}", value.replace("PREVIOUS", &format!("*k{}", n - 1)))
        })
    }

    #[test]
    fn frontmatter_that_would_fill_the_memory_or_the_stack_does_not_parse() {
        for front in [
            chain("[x, x]", "[\tPREVIOUS,\tPREVIOUS]", 40),
            chain(&format!("[{}]", "x,".repeat(20_000)), "[PREVIOUS,PREVIOUS,PREVIOUS]", 8),
            chain("x", &nested("PREVIOUS"), 20),
            format!("a:\n{}x", "- ".repeat(20_000)),
        ] {
            assert!(!parses(&front), "{front:.60}");
        }
    }

    #[test]
    fn many_small_aliases_and_a_repeated_key_parse() {
        assert!(parses(&chain("[x, x]", "[PREVIOUS]", 50)));
        assert!(parses("a: 1\na: 2"));
    }
}

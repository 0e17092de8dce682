//! Sets of models whose reviews count as interchangeable.

use crate::config::Partition;
use crate::error::{Result, bail};
use crate::text;

/// The partition of the designated review model.
pub(crate) const DESIGNATED: &str = "claude-sonnet-5";

#[derive(Clone)]
pub(crate) struct Partitions(Vec<Partition>);

/// The form in which names are compared.
fn encode(name: &str) -> String {
    let name = name.trim();
    // As in `sonnet[1m]`.
    let name = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')).map_or(name, |(before, _)| before);
    let runs = name.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-')).filter(|run| !run.is_empty());
    runs.collect::<Vec<_>>().join("-").trim_matches('-').to_ascii_lowercase()
}

/// Every name that stands for a partition.
fn names(partition: &Partition) -> impl Iterator<Item = &String> {
    [&partition.name].into_iter().chain(&partition.aliases).chain(&partition.model)
}

impl Partitions {
    /// The project's come first. One with a built-in name adds to that partition.
    pub(super) fn with(own: &[Partition]) -> Self {
        let built_in: Vec<Partition> =
            serde_json::from_str(include_str!("partitions.json")).expect("a test loads them");
        let mut all = own.to_vec();
        for added in &mut all {
            if let Some(known) = built_in.iter().find(|known| encode(&known.name) == encode(&added.name)) {
                added.name.clone_from(&known.name);
            }
        }
        all.extend(built_in);
        Self(all)
    }

    fn registered(&self, name: &str) -> Option<&str> {
        let wanted = encode(name);
        let found = self.0.iter().find(|partition| names(partition).any(|known| encode(known) == wanted))?;
        Some(&found.name)
    }

    /// The partition of a model. An unknown one is its own.
    pub(crate) fn of(&self, model: &str, effort: Option<&str>) -> String {
        let with_effort = match effort {
            Some(effort) => format!("{}-{effort}", encode(model)),
            None => encode(model),
        };
        self.registered(&with_effort).or_else(|| self.registered(model)).unwrap_or(&with_effort).to_owned()
    }

    /// As [`Self::of`], for a name that a person typed.
    pub(crate) fn named(&self, name: &str, warn: &dyn Fn(&str)) -> Result<String> {
        let partition = self.of(name, None);
        if partition.is_empty() {
            bail!(AssayInvalid, "`{name}` cannot name a model partition. Give one such as {DESIGNATED}.");
        }
        if self.registered(name).is_none() {
            let known = self.0.iter().flat_map(|known| known.aliases.iter().chain([&known.name]));
            let nearest = text::nearest(&partition, known.map(String::as_str)).unwrap_or(DESIGNATED);
            warn(&format!(
                "Warning: `{partition}` is an unknown model partition, so it shares no review with any other. The nearest is `{nearest}`."
            ));
        }
        Ok(partition)
    }

    fn setting<'p>(&'p self, partition: &str, get: impl Fn(&'p Partition) -> Option<&'p str>) -> Option<&'p str> {
        self.0.iter().filter(|known| known.name == partition).find_map(get)
    }

    /// The model that its workers are given.
    pub(crate) fn model<'p>(&'p self, partition: &'p str) -> &'p str {
        self.setting(partition, |known| known.model.as_deref()).unwrap_or(partition)
    }

    /// The harness that runs that model.
    pub(crate) fn target(&self, partition: &str) -> Option<&str> {
        self.setting(partition, |known| known.target.as_deref())
    }

    /// The first partition that a harness runs.
    pub(crate) fn first_for(&self, target: &str) -> Option<&str> {
        self.0.iter().find(|known| known.target.as_deref() == Some(target)).map(|known| known.name.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn models_and_efforts_find_their_partition() {
        let partitions = Partitions::with(&[]);
        let cases = [
            (" Sonnet[1m] ", None, "claude-sonnet-5"),
            ("claude-opus-4.8", None, "claude-opus-4.8"),
            ("gpt-5.4", Some("low"), "codex"),
            ("claude-fable-5", Some("low"), "claude-opus-4.8"),
            ("My Model/2", Some("low"), "my-model-2-low"),
            ("claude-sonnet-5", Some("high"), "claude-sonnet-5"),
        ];
        for (model, effort, partition) in cases {
            assert_eq!(partitions.of(model, effort), partition);
        }
    }

    #[test]
    fn each_partitions_own_model_belongs_to_it() {
        let partitions = Partitions::with(&[]);
        for Partition { name, .. } in &partitions.0 {
            assert_eq!(partitions.of(partitions.model(name), None), *name);
        }
    }
}

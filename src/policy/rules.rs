//! The rules in force: the built-in packs, then the user's files, then the project's.
//!
//! A built-in rule is decoded only when an effect could match it. A project can tighten what the user chose, and never
//! loosen it. A fault in a file is an error that names its line, and never a rule that is skipped.

use std::path::{Path, PathBuf};

use once_cell::unsync::OnceCell;
use walkdir::WalkDir;

use super::rule::{Examples, Rule, RuleFile, Verdict};
use crate::config::Origin;
use crate::debug_log::debug;
use crate::error::{Code, Error, Result, bail};
use crate::fs;
use crate::shell::{Access, Action, Catalogue, Program};
use crate::text::{self, json, secrets, wildcard};

/// A built-in rule as the build script left it.
struct Packed {
    id: &'static str,
    pack: &'static str,
    /// Pairs of a [`key`] that it concerns and, unless that is empty, a pattern that an operand must match.
    keys: &'static [(&'static str, &'static str)],
    json: &'static str,
}

const BUILT_IN: &[Packed] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));
const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// A rule, and what the files of the user and the project have said about it.
pub(crate) struct LoadedRule {
    source: RuleSource,
    /// A verdict that replaces the rule's own, and who set it.
    changed: Option<(Verdict, Origin)>,
    /// Whether it is built in, and a file has a rule with the same id.
    has_namesake: bool,
}

enum RuleSource {
    BuiltIn(&'static Packed, OnceCell<Box<Rule>>),
    File { rule: Box<Rule>, pack: String, path: PathBuf, origin: Origin },
}

impl LoadedRule {
    fn new(source: RuleSource) -> Self {
        Self { source, changed: None, has_namesake: false }
    }

    pub(crate) fn rule(&self) -> &Rule {
        match &self.source {
            RuleSource::BuiltIn(packed, rule) => {
                rule.get_or_init(|| serde_json::from_str(packed.json).expect("a test decodes every built-in rule"))
            }
            RuleSource::File { rule, .. } => rule,
        }
    }

    pub(crate) fn id(&self) -> &str {
        match &self.source {
            RuleSource::BuiltIn(packed, _) => packed.id,
            RuleSource::File { rule, .. } => &rule.id,
        }
    }

    /// Whether a verdict or an exception for `id` means this rule. One that was written for a file's rule must not
    /// loosen a built-in rule that a later release gave the same id.
    pub(super) fn answers_to(&self, id: &str) -> bool {
        self.id() == id && !self.has_namesake
    }

    pub(crate) fn pack(&self) -> &str {
        match &self.source {
            RuleSource::BuiltIn(packed, _) => packed.pack,
            RuleSource::File { pack, .. } => pack,
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        if let RuleSource::File { origin, .. } = self.source { origin } else { Origin::BuiltIn }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        if let RuleSource::File { path, .. } = &self.source { Some(path) } else { None }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.changed.map_or_else(|| self.rule().verdict, |(verdict, _)| verdict)
    }

    pub(crate) fn changed_by(&self) -> Option<Origin> {
        self.changed.map(|(_, origin)| origin)
    }

    pub(crate) fn examples(&self) -> Examples {
        let packed = EXAMPLES.iter().find(|(id, _)| self.origin() == Origin::BuiltIn && *id == self.id());
        packed.and_then(|(_, json)| serde_json::from_str(json).ok()).unwrap_or_else(|| self.rule().examples.clone())
    }

    /// Whether the user wrote the rule or chose its verdict. A project can then only tighten it.
    pub(super) fn is_users(&self) -> bool {
        self.origin() == Origin::User || self.changed_by() == Some(Origin::User)
    }

    /// Whether an effect with this [`key`] could match.
    fn concerns(&self, key: &str) -> bool {
        match self.source {
            RuleSource::BuiltIn(packed, _) => packed.keys.iter().any(|(own, _)| wildcard::matches(own, key)),
            RuleSource::File { .. } => true,
        }
    }

    /// For an effect that it [concerns](Self::concerns): false if the operands rule it out, so that it need not be decoded.
    pub(super) fn may_match(&self, action: &Action) -> bool {
        let RuleSource::BuiltIn(packed, _) = &self.source else { return true };
        let Action::Run(call) = action else { return true };
        packed.keys.iter().any(|(program, needed)| {
            wildcard::matches(program, &call.program)
                && (needed.is_empty() || call.operand_texts().any(|operand| wildcard::matches(needed, operand)))
        })
    }

    fn change(&mut self, verdict: Verdict, by: Origin) {
        if by == Origin::User || !self.is_users() {
            self.changed = Some((verdict, by));
        } else if verdict > self.verdict() {
            self.changed = Some((verdict, Origin::User));
        }
    }
}

/// What the build script files built-in rules under.
pub(super) fn key(action: &Action) -> &str {
    match action {
        Action::Run(call) => &call.program,
        Action::Query { .. } => "@statement",
        Action::Search(_) => "@search",
        Action::Mcp(_) => "@mcp",
        Action::RunDownload => "@run-download",
        Action::ForkBomb => "@fork-bomb",
        Action::Content { text, .. } if secrets::find(text).next().is_some() => "@credential",
        Action::Content { .. } => "@text",
        Action::File(access, _) => match access {
            Access::Read => "@read",
            Access::Load => "@load",
            Access::Copy => "@copy",
            Access::Send => "@send",
            Access::Stage => "@stage",
            Access::Write | Access::Replace => "@write",
            Access::Erase => "@erase",
            Access::Revert => "@revert",
            Access::Move => "@move",
            Access::Delete => "@delete",
            Access::Update => "@update",
            Access::Alter => "@alter",
        },
    }
}

pub(crate) struct Rules {
    pub entries: Vec<LoadedRule>,
    /// A command is read once without the project's programs, so that those can only reveal more.
    pub(super) catalogues: Vec<Catalogue>,
}

impl Rules {
    /// Each argument is an `.agent-ops` folder.
    pub(crate) fn load(user_dir: Option<&Path>, project_dir: Option<&Path>) -> Result<Self> {
        let built_in = BUILT_IN.iter().map(|packed| LoadedRule::new(RuleSource::BuiltIn(packed, OnceCell::new())));
        let mut rules = Self { entries: built_in.collect(), catalogues: Vec::new() };
        let mut programs = rules.add_folder(user_dir, Origin::User)?;
        rules.catalogues.push(Catalogue::with(programs.clone()));
        let added = rules.add_folder(project_dir.filter(|&dir| Some(dir) != user_dir), Origin::Project)?;
        if !added.is_empty() {
            programs.extend(added);
            rules.catalogues.push(Catalogue::with(programs));
        }
        Ok(rules)
    }

    /// The rules that could match an effect with this [`key`].
    pub(super) fn concerning(&self, key: &str) -> Vec<&LoadedRule> {
        self.entries.iter().filter(|entry| entry.concerns(key)).collect()
    }

    /// Returns the programs that the folder's files describe.
    fn add_folder(&mut self, dir: Option<&Path>, origin: Origin) -> Result<Vec<Program>> {
        let Some(dir) = dir else { return Ok(Vec::new()) };
        let mut files = Vec::new();
        for path in rule_files(&dir.join("policies"))? {
            let text = RuleText::read(path)?;
            let mut file = text.parse()?;
            for rule in std::mem::take(&mut file.rule) {
                self.add_rule(rule, &text, origin)?;
            }
            files.push((text, file));
        }
        // Only now, since one file may name the rules of another.
        for (text, file) in &files {
            for pack in &file.disable {
                self.change_verdicts(Selector::Pack, pack, Verdict::Pass, text, origin)?;
            }
            for (id, verdict) in &file.verdicts {
                self.change_verdicts(Selector::Rule, id, *verdict, text, origin)?;
            }
        }
        Ok(files.into_iter().flat_map(|(_, file)| file.program).collect())
    }

    fn add_rule(&mut self, rule: Rule, text: &RuleText, origin: Origin) -> Result<()> {
        let id = &rule.id;
        if self.entries.iter().any(|entry| entry.id() == id && entry.origin() == origin) {
            return Err(text.fault(&[id], &format!("the id `{id}` is taken; to change that rule, use `[verdicts]`")));
        }
        for pattern in rule.matchers.iter().filter_map(|matcher| matcher.regex.as_ref()) {
            pattern.check().map_err(|fault| text.fault(&[pattern.source(), id], &fault))?;
        }
        // A release may add an id that a file already has. That must not make the file invalid.
        for entry in self.entries.iter_mut().filter(|entry| entry.id() == id && entry.origin() == Origin::BuiltIn) {
            entry.has_namesake = true;
        }
        let source = RuleSource::File { rule: Box::new(rule), pack: text.pack(), path: text.path.clone(), origin };
        self.entries.push(LoadedRule::new(source));
        Ok(())
    }

    fn change_verdicts(
        &mut self,
        selector: Selector,
        name: &str,
        verdict: Verdict,
        text: &RuleText,
        origin: Origin,
    ) -> Result<()> {
        let known = self.entries.iter().map(|entry| selector.name_of(entry));
        if known.clone().all(|known| known != name) {
            let nearest = text::nearest(name, known).unwrap_or_default();
            let fault = format!("there is no {} `{name}`; the nearest is `{nearest}`", selector.noun());
            return Err(text.fault(&[name], &fault));
        }
        for entry in self.entries.iter_mut().filter(|entry| selector.selects(entry, name)) {
            entry.change(verdict, origin);
        }
        Ok(())
    }
}

/// How a file names the rules whose verdict it changes.
#[derive(Clone, Copy)]
enum Selector {
    Pack,
    Rule,
}

impl Selector {
    fn name_of(self, entry: &LoadedRule) -> &str {
        match self {
            Self::Pack => entry.pack(),
            Self::Rule => entry.id(),
        }
    }

    fn selects(self, entry: &LoadedRule, name: &str) -> bool {
        match self {
            Self::Pack => entry.pack() == name,
            Self::Rule => entry.answers_to(name),
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Pack => "pack",
            Self::Rule => "rule",
        }
    }
}

/// In the order of their names.
fn rule_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if !folder.exists() {
        return Ok(files);
    }
    for item in WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name() {
        let path = item.map_err(|cause| Error::io("list", folder)(cause.into()))?.into_path();
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if !is_hidden && path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("toml")) {
            files.push(path);
        }
    }
    Ok(files)
}

/// A rule file as it was written, kept so that a fault can name its line.
struct RuleText {
    path: PathBuf,
    content: String,
}

impl RuleText {
    fn read(path: PathBuf) -> Result<Self> {
        debug!("config: loading the rules in {}", path.display());
        let Some(content) = fs::read_text(&path, fs::MIB)? else {
            bail!(PolicyInvalid, "{} is a link to nothing. Mend or remove it.", path.display());
        };
        Ok(Self { content: text::without_bom(&content).to_owned(), path })
    }

    fn parse(&self) -> Result<RuleFile> {
        toml_edit::de::from_str(&self.content).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            self.fault_at(offset, &json::explain(&error.message()))
        })
    }

    fn pack(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// A fault at the first of `near` that the file spells out.
    fn fault(&self, near: &[&str], fault: &str) -> Error {
        let offset = near.iter().find_map(|word| self.offset_of(word));
        self.fault_at(offset.unwrap_or(0), fault)
    }

    fn offset_of(&self, word: &str) -> Option<usize> {
        self.content.rfind(&format!("\"{word}\"")).or_else(|| self.content.rfind(word))
    }

    fn fault_at(&self, offset: usize, fault: &str) -> Error {
        let path = self.path.display();
        let line = text::line_of(&self.content, offset);
        Code::PolicyInvalid.error(format!(
            "{path}, line {line}: {}. Correct the file; `agent-ops policy test` checks it.",
            fault.trim_end()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::rule::Matcher;
    use crate::shell::{self, Setting};

    fn built_in_matchers() -> impl Iterator<Item = Matcher> {
        BUILT_IN.iter().flat_map(|packed| serde_json::from_str::<Rule>(packed.json).unwrap().matchers)
    }

    /// One that does not would match everything.
    #[test]
    fn every_built_in_regex_compiles() {
        for pattern in built_in_matchers().filter_map(|matcher| matcher.regex) {
            regex::Regex::new(pattern.source()).unwrap();
        }
    }

    /// The build script files a rule under the name as it is written, so `/bin/rm` or `grm` would never be found.
    #[test]
    fn built_in_rules_use_the_plain_names_of_programs() {
        for (name, _) in BUILT_IN.iter().flat_map(|packed| packed.keys).filter(|(name, _)| !name.starts_with('@')) {
            assert_eq!(shell::program_name(name), *name);
        }
    }

    #[test]
    fn a_built_in_subcommand_may_be_a_pattern() {
        static PACKED: Packed = Packed { id: "", pack: "", keys: &[("tool", "rm?"), ("tool", "[dr]el")], json: "" };
        let rule = LoadedRule::new(RuleSource::BuiltIn(&PACKED, OnceCell::new()));
        let programs = Catalogue::with(Vec::new());
        for (command, expected) in [("tool rmi", true), ("tool del", true), ("tool list", false)] {
            let setting = Setting { dir: Path::new("/repo"), home: Path::new("/home"), programs: &programs };
            let effects = shell::analyse(command, setting).effects;
            let call = effects.iter().find(|effect| key(&effect.action) == "tool").unwrap();
            assert_eq!(rule.may_match(&call.action), expected, "{command}");
        }
    }
}

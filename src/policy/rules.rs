//! The rules in force: the built-in packs, then the user's files, then the project's.

use std::path::{Path, PathBuf};

use once_cell::unsync::OnceCell;
use walkdir::WalkDir;

use super::rule::{Examples, Rule, RuleFile, Verdict};
use crate::config::Origin;
use crate::error::{Code, Error, Result};
use crate::fs;
use crate::shell::{Access, Action, Catalogue, Program};
use crate::text::{self, json, secrets, wildcard};

/// A built-in rule as the build script left it.
struct Packed {
    id: &'static str,
    pack: &'static str,
    keys: &'static [(&'static str, &'static str)],
    json: &'static str,
}

const BUILT_IN: &[Packed] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));
const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

/// A rule, and what the files of the user and the project have said about it.
pub(crate) struct Entry {
    source: Source,
    /// A verdict that replaces the rule's own, and who set it.
    changed: Option<(Verdict, Origin)>,
}

enum Source {
    BuiltIn(&'static Packed, OnceCell<Box<Rule>>),
    File { rule: Box<Rule>, pack: String, path: PathBuf, origin: Origin },
}

impl Entry {
    pub(crate) fn rule(&self) -> &Rule {
        match &self.source {
            Source::BuiltIn(packed, rule) => {
                rule.get_or_init(|| serde_json::from_str(packed.json).expect("a test decodes every built-in rule"))
            }
            Source::File { rule, .. } => rule,
        }
    }

    pub(crate) fn id(&self) -> &str {
        match &self.source {
            Source::BuiltIn(packed, _) => packed.id,
            Source::File { rule, .. } => &rule.id,
        }
    }

    pub(crate) fn pack(&self) -> &str {
        match &self.source {
            Source::BuiltIn(packed, _) => packed.pack,
            Source::File { pack, .. } => pack,
        }
    }

    pub(crate) fn origin(&self) -> Origin {
        if let Source::File { origin, .. } = self.source { origin } else { Origin::BuiltIn }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        if let Source::File { path, .. } = &self.source { Some(path) } else { None }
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
    pub(super) fn concerns(&self, key: &str) -> bool {
        match self.source {
            Source::BuiltIn(packed, _) => packed.keys.iter().any(|(own, _)| wildcard::matches(own, key)),
            Source::File { .. } => true,
        }
    }

    /// For an effect that it [concerns](Self::concerns): whether the operands rule it out, so that it need not be decoded.
    pub(super) fn may_match(&self, action: &Action) -> bool {
        let (Source::BuiltIn(packed, _), Action::Run(call)) = (&self.source, action) else { return true };
        let has = |word: &str| word.is_empty() || call.operands.iter().any(|operand| operand.word.text == word);
        packed.keys.iter().any(|(program, word)| wildcard::matches(program, &call.program) && has(word))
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
    pub entries: Vec<Entry>,
    /// A command is read once without the project's programs, so that those can only reveal more.
    pub(super) catalogues: Vec<Catalogue>,
}

impl Rules {
    /// Each argument is an `.agent-ops` folder.
    pub(crate) fn load(user_dir: Option<&Path>, project_dir: Option<&Path>) -> Result<Self> {
        let built_in =
            BUILT_IN.iter().map(|packed| Entry { source: Source::BuiltIn(packed, OnceCell::new()), changed: None });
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

    fn add_folder(&mut self, dir: Option<&Path>, origin: Origin) -> Result<Vec<Program>> {
        let Some(folder) = dir.map(|dir| dir.join("policies")).filter(|folder| folder.exists()) else {
            return Ok(Vec::new());
        };
        let mut files = Vec::new();
        for item in WalkDir::new(&folder).min_depth(1).max_depth(1).sort_by_file_name() {
            let path = item.map_err(|cause| Error::io("list", &folder)(cause.into()))?.into_path();
            let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
            if !hidden && path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("toml")) {
                files.push(self.add_file(path, origin)?);
            }
        }
        // Only now, since one file may name the rules of another.
        for (text, file) in &files {
            self.adjust(text, file, origin)?;
        }
        Ok(files.into_iter().flat_map(|(_, file)| file.program).collect())
    }

    fn add_file(&mut self, path: PathBuf, origin: Origin) -> Result<(FileText, RuleFile)> {
        let Some(content) = fs::read_text(&path, fs::MIB)? else {
            return Err(
                Code::PolicyInvalid.error(format!("{} is a link to nothing. Mend or remove it.", path.display()))
            );
        };
        let text = FileText { content: text::without_bom(&content).to_owned(), path };
        let mut file: RuleFile = toml_edit::de::from_str(&text.content).map_err(|error| {
            text.fault_at(error.span().map_or(0, |span| span.start), &json::explain(&error.message()))
        })?;
        let pack = text.path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for rule in std::mem::take(&mut file.rule) {
            if self
                .entries
                .iter()
                .any(|entry| entry.id() == rule.id && [Origin::BuiltIn, origin].contains(&entry.origin()))
            {
                return Err(text.fault(
                    &[&rule.id],
                    &format!("the id `{}` is taken; to change that rule, use `[verdicts]`", rule.id),
                ));
            }
            for pattern in rule.matchers.iter().filter_map(|matcher| matcher.regex.as_ref()) {
                pattern.check().map_err(|fault| text.fault(&[pattern.source(), &rule.id], &fault))?;
            }
            let source = Source::File { rule: Box::new(rule), pack: pack.clone(), path: text.path.clone(), origin };
            self.entries.push(Entry { source, changed: None });
        }
        Ok((text, file))
    }

    fn adjust(&mut self, text: &FileText, file: &RuleFile, origin: Origin) -> Result<()> {
        let packs = file.disable.iter().map(|pack| ("pack", Entry::pack as fn(&Entry) -> &str, pack, Verdict::Pass));
        let rules = file.verdicts.iter().map(|(id, verdict)| ("rule", Entry::id as fn(&Entry) -> &str, id, *verdict));
        for (kind, name_of, name, verdict) in packs.chain(rules) {
            if self.entries.iter().all(|entry| name_of(entry) != name) {
                let nearest = text::nearest(name, self.entries.iter().map(name_of)).unwrap_or_default();
                return Err(text.fault(&[name], &format!("there is no {kind} `{name}`; the nearest is `{nearest}`")));
            }
            self.entries
                .iter_mut()
                .filter(|entry| name_of(entry) == name)
                .for_each(|entry| entry.change(verdict, origin));
        }
        Ok(())
    }
}

struct FileText {
    path: PathBuf,
    content: String,
}

impl FileText {
    /// A fault at the first of `near` that the file spells out.
    fn fault(&self, near: &[&str], fault: &str) -> Error {
        let find = |word: &&str| self.content.rfind(&format!("\"{word}\"")).or_else(|| self.content.rfind(word));
        self.fault_at(near.iter().find_map(find).unwrap_or(0), fault)
    }

    fn fault_at(&self, offset: usize, fault: &str) -> Error {
        let (path, line) = (self.path.display(), text::line_of(&self.content, offset));
        Code::PolicyInvalid.error(format!(
            "{path}, line {line}: {}. Correct the file; `agent-ops policy test` checks it.",
            fault.trim_end()
        ))
    }
}

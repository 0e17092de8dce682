//! What each managed file should hold.

pub(super) mod writable_root;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::block::{Block, Comments};
use super::records::Personal;
use super::settings::{self, Entry};
use super::{Site, discover, hooks, instructions};
use crate::config::{self, Config, Layers, Scope};
use crate::env::FOLDER;
use crate::error::Result;
use crate::harness::hooks::ABSENT_HINT;
use crate::harness::{Harness, InstalledFile};
use crate::project;
use crate::templates::{self, render};
use crate::text::json;

/// A file that we could manage, and our part of it. That part is empty where nothing wants it.
pub(super) struct Managed {
    /// Its key in the records.
    pub name: String,
    pub path: PathBuf,
    /// Recorded in the home folder, and not in the manifest.
    pub personal: bool,
    pub content: Content,
}

pub(super) enum Content {
    Entries(Vec<Entry>),
    Block(Comments, Option<Block>),
    Whole(Option<String>),
    /// A file for the user to fill. We remove it only while it is still this text.
    Seed {
        text: String,
        wanted: bool,
    },
}

/// What decides which commands are pre-authorised.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent choice")]
pub(super) struct Needs {
    tasks: bool,
    worktrees: bool,
    lint_staged: bool,
    runs: bool,
}

impl Needs {
    pub(super) fn of(site: &Site, config: &Config) -> Self {
        let tasks = config.teaches();
        Self {
            tasks,
            worktrees: config.isolates(),
            runs: config.runs(),
            lint_staged: tasks && site.checkout().is_some_and(discover::uses_lint_staged),
        }
    }

    fn with(self, other: Self) -> Self {
        Self {
            tasks: self.tasks || other.tasks,
            runs: self.runs || other.runs,
            worktrees: self.worktrees || other.worktrees,
            lint_staged: self.lint_staged || other.lint_staged,
        }
    }

    /// The commands that run without a prompt. Never those that only a person may run.
    fn allowed(self) -> Vec<&'static str> {
        let groups: [(bool, &[_]); 3] = [
            (self.tasks, &["task", "verify", "review", "batch", "doctor"]),
            (self.worktrees, &["worktree"]),
            (self.runs, &["run"]),
        ];
        groups.into_iter().filter(|(needed, _)| *needed).flat_map(|(_, commands)| commands.to_vec()).collect()
    }

    /// Those that write `.git` or reach the network: a command, and the words that may follow it, if not all.
    fn unsandboxed(self) -> Vec<(&'static str, &'static [&'static str])> {
        let all: [(bool, _, &[_]); 6] = [
            (self.tasks, "review", &[]),
            (self.tasks, "batch", &[]),
            (self.tasks, "doctor", &["--check-auth"]),
            (self.worktrees, "task", &["create"]),
            (self.worktrees, "worktree", &["add", "resume", "commit", "sync", "finish", "remove", "prune"]),
            (self.runs, "run", &[]),
        ];
        all.into_iter().filter(|(needed, ..)| *needed).map(|(_, command, next)| (command, next)).collect()
    }
}

pub(super) struct Wanted<'a> {
    pub site: &'a Site,
    pub harnesses: &'a [&'static Harness],
    pub config: &'a Config,
    pub needs: Needs,
    pub personal_hooks: bool,
}

impl Wanted<'_> {
    /// `others` are this person's other installations, which share some files with this one.
    pub(super) fn files(&self, others: &[Personal]) -> Result<Vec<Managed>> {
        let Self { site, config, .. } = *self;
        let mut files = Vec::new();
        let mut excluded = vec![format!("/{FOLDER}/{}", config::LOCAL_FILE)];
        for harness in Harness::all() {
            let own_needs = self.harnesses.contains(&harness).then_some(self.needs);
            for (file, path) in site.files(harness)? {
                let sharers = others
                    .iter()
                    .filter(|other| file.scope.is_none() && other.harnesses.iter().any(|id| id == harness.id));
                let needs = own_needs.into_iter().chain(sharers.map(|other| other.needs)).reduce(Needs::with);
                let passed_over = self.personal_hooks
                    && !file.personal
                    && file.scope == Some(Scope::Project)
                    && harness.install.iter().any(|other| other.personal && other.scope == file.scope);
                let context = needs.filter(|_| !passed_over).map(|needs| self.context(harness, needs, file.personal));
                let in_project = file.scope == Some(Scope::Project);
                let name = if in_project { file.path.clone() } else { format!("{}:{}", harness.id, file.path) };
                excluded.extend((file.personal && in_project && needs.is_some()).then(|| format!("/{name}")));
                files.push(Managed {
                    name,
                    path,
                    personal: file.personal || file.scope.is_none(),
                    content: content(file, context.as_ref())?,
                });
            }
            if let Some(file) = self.sandbox_file(harness)? {
                excluded.extend(matches!(file.content, Content::Block(_, Some(_))).then(|| format!("/{}", file.name)));
                files.push(file);
            }
            let name = &harness.instructions.text;
            let text = own_needs
                .filter(|_| config.teaches())
                .map(|needs| render("rules.md", &self.context(harness, needs, false)))
                .transpose()?;
            files.push(Managed {
                name: format!("{FOLDER}/{name}"),
                path: site.dir.join(name),
                personal: false,
                content: Content::Whole(text),
            });
            if let Some((name, checkout)) = harness.goal_file.as_ref().zip(site.checkout()) {
                let (path, wanted) = (checkout.join(name), own_needs.is_some() && config.loops());
                excluded.extend((wanted || (own_needs.is_some() && path.exists())).then(|| format!("/{name}")));
                let content = Content::Seed { text: render("loop-goal.md", &json!({}))?, wanted };
                files.push(Managed { name: name.clone(), path, personal: true, content });
            }
        }
        files.extend(instructions::files(site, if config.teaches() { self.harnesses } else { &[] })?);
        let is_named = !self.harnesses.is_empty() && config.schema.as_deref() == Some(config::SCHEMA_FILE);
        files.push(Managed {
            name: format!("{FOLDER}/{}", config::SCHEMA_FILE),
            path: site.dir.join(config::SCHEMA_FILE),
            personal: false,
            content: Content::Whole(is_named.then(|| include_str!("../../schemas/config.json").to_owned())),
        });
        if let Some(repo) = &site.repo {
            let block =
                (!self.harnesses.is_empty()).then(|| Block { id: "personal-files".into(), body: excluded.join("\n") });
            let path = repo.common_dir.join("info/exclude");
            files.push(Managed {
                name: "info/exclude".into(),
                path,
                personal: true,
                content: Content::Block(Comments::Hash, block),
            });
        }
        Ok(files)
    }

    /// Where a harness's sandbox learns of a worktree folder outside the repository, if no template tells it.
    fn sandbox_file(&self, harness: &'static Harness) -> Result<Option<Managed>> {
        let Some(checkout) = self.site.checkout().filter(|_| writable_root::reads_file(harness)) else {
            return Ok(None);
        };
        let block = match writable_root::outside_root(self.site, self.config) {
            Some(root) if self.harnesses.contains(&harness) && writable_root::file_can_take_block(checkout)? => {
                Some(writable_root::block(harness, &root)?)
            }
            _ => None,
        };
        Ok(Some(Managed {
            name: writable_root::FILE.into(),
            path: checkout.join(writable_root::FILE),
            personal: true,
            content: Content::Block(Comments::Hash, block),
        }))
    }

    /// A `personal` file also serves one person's own choice of the Office.
    fn context(&self, harness: &'static Harness, needs: Needs, personal: bool) -> Value {
        let mut hooked = self.config.clone();
        hooked.features.office.enabled |=
            personal && Layers::read(Some(&self.site.dir)).is_ok_and(|layers| layers.own_office_choice() == Some(true));
        let spelled_out = needs.unsandboxed().into_iter().flat_map(|(command, next)| {
            next.iter().map(move |word| format!("{command} {word}")).chain(next.is_empty().then(|| command.to_owned()))
        });
        json!({
            "harness": {"id": harness.id, "name": harness.name, "enter_hint": harness.enter_hint},
            "guards": self.config.guards(),
            "runs": self.config.runs() && harness.worker_settings().is_some(),
            "assays": self.site.checkout().is_some_and(crate::assay::criteria::exist),
            "gates": self.config.gates(),
            "isolates": self.config.isolates(),
            "hooks": hooks(harness, &hooked),
            "absent_hint": ABSENT_HINT,
            "allowed": needs.allowed(),
            "unsandboxed": spelled_out.collect::<Vec<_>>(),
            "unsandboxed_by_command": needs.unsandboxed(),
            "worktree_root": writable_root::outside_root(self.site, self.config).map(|root| root.to_string_lossy().into_owned()),
            "lint_staged": needs.lint_staged,
            "state": self.site.repo.as_ref().map(|repo| project::state_dir(repo).to_string_lossy().into_owned()),
        })
    }
}

fn content(file: &InstalledFile, context: Option<&Value>) -> Result<Content> {
    let rendered = context.iter().flat_map(|context| file.templates.iter().map(|name| render(name, context)));
    let texts = rendered.collect::<Result<Vec<_>>>()?;
    if Path::new(&file.path).extension().is_none_or(|kind| kind != "json") {
        return Ok(Content::Whole(
            Some(super::reconcile::sealed(texts.concat())).filter(|text| !text.trim().is_empty()),
        ));
    }
    let fragments = texts
        .iter()
        .zip(&file.templates)
        .map(|(text, name)| json::parse(text).map_err(|fault| templates::broken(name, fault)));
    Ok(Content::Entries(fragments.collect::<Result<Vec<_>>>()?.iter().flat_map(settings::entries).collect()))
}

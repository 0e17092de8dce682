//! Renders the templates into what each managed file should hold.

use std::path::{Path, PathBuf};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::block::{Block, Comments};
use super::records::Personal;
use super::settings::{self, Entry};
use crate::config::{self, Config};
use crate::env::FOLDER;
use crate::error::{Code, Result};
use crate::fs::{self, path};
use crate::git::Repo;
use crate::harness::{EventKind, Harness, InstalledFile, ToolKind};
use crate::project;
use crate::text::json;

const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));

/// A file that we could manage, and our part of it. That part is empty where no harness wants it.
pub(super) struct Managed {
    /// Its key in the records.
    pub name: String,
    pub path: PathBuf,
    pub personal: bool,
    pub content: Content,
}

pub(super) enum Content {
    Entries(Vec<Entry>),
    Block(Comments, Option<Block>),
    Whole(Option<String>),
}

/// What decides which commands are pre-authorised.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Needs {
    worktrees: bool,
}

impl Needs {
    pub(super) fn of(config: &Config) -> Self {
        Self { worktrees: config.isolates() }
    }

    fn with(self, other: Self) -> Self {
        Self { worktrees: self.worktrees || other.worktrees }
    }

    /// The commands that run without a prompt.
    fn allowed(self) -> Vec<&'static str> {
        [&["task", "verify"][..], if self.worktrees { &["worktree"] } else { &[] }].concat()
    }

    /// Those that a sandbox would stop.
    fn unsandboxed(self) -> Vec<&'static str> {
        if self.worktrees {
            vec!["task create", "worktree add", "worktree commit", "worktree finish"]
        } else {
            Vec::new()
        }
    }
}

pub(super) fn wanted(
    repo: &Repo,
    harnesses: &[&'static Harness],
    config: &Config,
    others: &[Personal],
) -> Result<Vec<Managed>> {
    let root = repo.root();
    let mut files = Vec::new();
    let mut excluded = vec![format!("/{FOLDER}/{}", config::LOCAL_FILE)];
    for harness in Harness::all() {
        let own_needs = harnesses.iter().any(|chosen| chosen.id == harness.id).then(|| Needs::of(config));
        let context = |needs: Needs| context(repo, harness, config, needs);
        for file in &harness.install {
            let sharers =
                others.iter().filter(|other| file.in_home && other.harnesses.iter().any(|id| id == harness.id));
            let needs = own_needs.into_iter().chain(sharers.map(|other| other.needs)).reduce(Needs::with);
            let base = if file.in_home { harness.home_dir()? } else { root.to_owned() };
            let part = content(file, needs.map(context).as_ref())?;
            files.push(Managed {
                name: file.path.clone(),
                path: base.join(&file.path),
                personal: file.personal || file.in_home,
                content: part,
            });
            excluded.extend((file.personal && needs.is_some()).then(|| format!("/{}", file.path)));
        }
        let name = format!("{FOLDER}/{}", harness.instructions.text);
        let text = own_needs.map(|needs| render("rules.md", &context(needs))).transpose()?;
        files.push(Managed { path: root.join(&name), name, personal: false, content: Content::Whole(text) });
    }
    files.extend(instruction_files(root, harnesses)?);
    let block = (!harnesses.is_empty()).then(|| Block { id: "personal-files".into(), body: excluded.join("\n") });
    let path = repo.common_dir.join("info/exclude");
    files.push(Managed {
        name: "info/exclude".into(),
        path,
        personal: true,
        content: Content::Block(Comments::Hash, block),
    });
    Ok(files)
}

fn content(file: &InstalledFile, context: Option<&Value>) -> Result<Content> {
    let rendered = context.iter().flat_map(|context| file.templates.iter().map(|name| render(name, context)));
    let texts = rendered.collect::<Result<Vec<_>>>()?;
    if Path::new(&file.path).extension().is_none_or(|kind| kind != "json") {
        return Ok(Content::Whole(context.map(|_| texts.concat())));
    }
    let fragments = texts.iter().map(|text| {
        json::parse(text).map_err(|fault| Code::Internal.error(format!("A template is no JSON: {fault}.")))
    });
    Ok(Content::Entries(fragments.collect::<Result<Vec<_>>>()?.iter().flat_map(settings::entries).collect()))
}

/// One block for each real file, naming every harness that reads it.
fn instruction_files(root: &Path, harnesses: &[&'static Harness]) -> Result<Vec<Managed>> {
    let mut files: Vec<Managed> = Vec::new();
    for name in Harness::all().into_iter().flat_map(|harness| &harness.instructions.files) {
        let real = path::real(&root.join(name));
        if files.iter().any(|file| path::real(&file.path) == real) {
            continue;
        }
        let up = "../".repeat(name.matches('/').count());
        let readers = harnesses
            .iter()
            .filter(|harness| path::real(&root.join(instruction_file(root, harness))) == real)
            .map(|harness| {
                let text = &harness.instructions.text;
                let link = if harness.instructions.imports {
                    format!("@{up}{FOLDER}/{text}")
                } else {
                    format!("`{FOLDER}/{text}`")
                };
                json!({"name": harness.name, "link": link})
            });
        let readers: Vec<_> = readers.collect();
        let stem = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let id = format!(
            "{}-routing",
            ["claude", "gemini"].into_iter().find(|known| stem.starts_with(known)).unwrap_or("agents")
        );
        let body = (!readers.is_empty()).then(|| render("routing.md", &json!({"readers": readers}))).transpose()?;
        let content = Content::Block(Comments::Html, body.map(|body| Block { id, body }));
        files.push(Managed { name: name.clone(), path: root.join(name), personal: false, content });
    }
    Ok(files)
}

/// The file that the harness loads today or, if that imports another of its files, the imported one.
fn instruction_file(root: &Path, harness: &'static Harness) -> &'static str {
    let mut present = harness.instructions.files.iter().filter(|name| root.join(name).exists());
    let Some(loaded) = present.next() else { return &harness.instructions.create };
    let text = fs::read_text(&root.join(loaded), 16 * fs::MIB).ok().flatten().unwrap_or_default();
    let imports = |name: &&String| {
        text.split_whitespace().any(|word| {
            word.trim_start_matches('\u{feff}')
                .strip_prefix('@')
                .is_some_and(|file| file.trim_start_matches("./") == *name)
        })
    };
    present.find(imports).filter(|_| harness.instructions.imports).unwrap_or(loaded)
}

fn context(repo: &Repo, harness: &Harness, config: &Config, needs: Needs) -> Value {
    json!({
        "harness": {"id": harness.id, "name": harness.name, "enter_hint": harness.enter_hint},
        "guards": config.guards(),
        "isolates": config.isolates(),
        "hooks": hooks(harness, config),
        "allowed": needs.allowed(),
        "unsandboxed": needs.unsandboxed(),
        "state": project::state_dir(repo).to_string_lossy(),
    })
}

/// Only the events and the tools that the chosen features need.
fn hooks(harness: &Harness, config: &Config) -> Vec<Value> {
    let any = config.guards() || config.gates() || config.isolates();
    let matcher = |wanted: &dyn Fn(ToolKind) -> bool| {
        harness
            .tools
            .iter()
            .filter(|(_, tool)| wanted(tool.kind))
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join("|")
    };
    let guarded = |kind| match kind {
        ToolKind::Shell | ToolKind::Write | ToolKind::Patch => true,
        ToolKind::Read => config.guards(),
        ToolKind::Enter => config.isolates(),
    };
    let hook = |(event, kind): (&String, &EventKind)| {
        let (needed, matcher) = match kind {
            EventKind::SessionStart => (any, String::new()),
            EventKind::BeforeTool => (any, matcher(&guarded)),
            EventKind::Permission => (config.isolates(), matcher(&|kind| kind == ToolKind::Enter)),
            EventKind::Stop => (config.gates(), String::new()),
        };
        needed.then(|| json!({"event": event, "kind": kind, "matcher": matcher, "command": hook_command(harness, event, *kind)}))
    };
    harness.events.iter().filter_map(hook).collect()
}

/// Exits with 0 where the binary is absent, so that a teammate without it is told once and never blocked.
fn hook_command(harness: &Harness, event: &str, kind: EventKind) -> String {
    const HINT: &str = r#"{ echo '{"systemMessage":"This repository uses agent-ops, which is not on PATH. Install it to turn its guards on."}'; exit 0; }"#;
    let absent = if kind == EventKind::SessionStart { HINT } else { "exit 0" };
    format!("command -v agent-ops >/dev/null || {absent}; exec agent-ops hook {} {event}", harness.id)
}

fn render(name: &str, context: &Value) -> Result<String> {
    let source =
        TEMPLATES.iter().find(|(known, _)| *known == name).map_or("{{ missing.template }}", |(_, source)| source);
    let render = || {
        let mut templates = minijinja::Environment::new();
        templates.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.set_undefined_behavior(minijinja::UndefinedBehavior::Strict);
        templates.render_str(source, Serde(context))
    };
    render().map_err(|fault| Code::Internal.error(format!("The template {name} does not render: {fault}.")))
}

//! What a new container does to the folders that are mounted in it. The rest of it is thrown away, and is no loss.

use std::path::Path;

use super::state::Walker;
use crate::shell::{Action, Call, Effect, Word};

/// Stands for the folder in which a container starts, which only its image knows.
pub(super) const UNKNOWN_WORKDIR: &str = "/workdir/of/container";

struct Mount {
    outside: Word,
    inside: String,
    is_read_only: bool,
}

impl Walker<'_> {
    /// `docker run [OPTIONS] IMAGE [COMMAND]`
    pub(super) fn run_container(&mut self, call: &Call, input: &Word) -> Word {
        /// Each effect is tried against each.
        const MAX_MOUNTS: usize = 64;
        let volumes = call.values(["-v", "--volume"]).filter_map(volume);
        let mut mounts: Vec<Mount> =
            volumes.chain(call.values(["--mount"]).filter_map(bind)).take(MAX_MOUNTS).collect();
        for mount in &mut mounts {
            mount.outside = mount.outside.resolved(&self.dir()).tidied();
        }
        let start = call.values(["-w", "--workdir"]).last().cloned();
        let command = call.values(["--entrypoint"]).chain(call.wrapped()).cloned().collect();
        let was_remote = self.frame.remote;
        let first = self.effects.len();
        let output = self.nested(|walker| {
            walker.frame.remote = true;
            walker.variables.set("PWD", start.unwrap_or_else(|| Word::literal(UNKNOWN_WORKDIR)));
            walker.launch(command, input)
        });
        let inside = self.effects.split_off(first);
        let outside = inside.into_iter().filter_map(|effect| seen_from_outside(effect, &mounts));
        self.effects.extend(outside.map(|effect| Effect { remote: was_remote, ..effect }));
        output
    }
}

/// `OUTSIDE:INSIDE[:OPTIONS]`. What does not start like a path is the name of a volume.
fn volume(word: &Word) -> Option<Mount> {
    let mut parts = word.text.split(':');
    let outside = parts.next().filter(|path| path.starts_with(['/', '.']))?;
    let inside = parts.next()?.to_owned();
    let is_read_only = parts.next().is_some_and(|options| options.split(',').any(|option| option == "ro"));
    Some(Mount { outside: word.with_text(outside), inside, is_read_only })
}

/// `type=bind,source=OUTSIDE,target=INSIDE[,readonly]`
fn bind(word: &Word) -> Option<Mount> {
    if mount_field(word, &["type"]) != Some("bind") {
        return None;
    }
    Some(Mount {
        outside: word.with_text(mount_field(word, &["source", "src"])?),
        inside: mount_field(word, &["target", "destination", "dst"])?.to_owned(),
        is_read_only: mount_field(word, &["readonly", "ro"]) == Some("true"),
    })
}

fn mount_field<'w>(word: &'w Word, names: &[&str]) -> Option<&'w str> {
    let mut fields = word.text.split(',').map(|field| field.split_once('=').unwrap_or((field, "true")));
    fields.find(|(name, _)| names.contains(name)).map(|(_, value)| value)
}

/// `None` for an effect that stays in the container.
fn seen_from_outside(mut effect: Effect, mounts: &[Mount]) -> Option<Effect> {
    match &mut effect.action {
        Action::File(access, target) => target.path = outside_path(&target.path, mounts, access.changes_path())?,
        Action::Run(_) => effect.dir = outside_path(&effect.dir, mounts, true)?,
        _ => return None,
    }
    Some(effect)
}

fn outside_path(path: &Word, mounts: &[Mount], changes: bool) -> Option<Word> {
    let path = path.tidied();
    let holding =
        mounts.iter().filter_map(|mount| Some((mount, Path::new(&path.text).strip_prefix(&mount.inside).ok()?)));
    let (mount, below) = holding.max_by_key(|(mount, _)| mount.inside.len())?;
    let outside = Path::new(&mount.outside.text).join(below);
    (!(changes && mount.is_read_only)).then(|| path.with_text(outside.to_string_lossy()))
}

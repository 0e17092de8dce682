//! All checkouts share their git hooks and settings, and an installer such as `pre-commit install` writes the path of the
//! checkout that it ran in into them. They must go on working when that worktree has gone.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::git_hooks;
use crate::error::{Error, Result};
use crate::fs::{self, Mode};
use crate::git::Git;
use crate::model::Worktree;
use crate::project::Project;
use crate::text;
use crate::worktree::layout;
use crate::worktree::removing::rescue;

/// In the common git directory: each hook as it was before an installer tied it to a worktree.
const EARLIER: &str = "agent-ops-earlier-hooks";

/// A hook's text, or where it leads if it is a link.
struct SharedHook {
    file: PathBuf,
    content: Vec<u8>,
}

fn hooks(project: &Project) -> Result<Vec<SharedHook>> {
    let shared = git_hooks::configured_folder(project.repo.root())?.filter(|folder| folder.is_absolute());
    let folders = [Some(project.repo.common_dir.join("hooks")), shared];
    let files = folders.iter().flatten().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let files = files.map(|item| item.path()).filter(|file| file.extension().is_none_or(|kind| kind != "sample"));
    Ok(files.filter_map(SharedHook::read).collect())
}

fn earlier_version(project: &Project, hook: &SharedHook) -> PathBuf {
    project.repo.common_dir.join(EARLIER).join(hook.file.file_name().unwrap_or_default())
}

/// Call this before a setup runs.
pub(super) fn remember(project: &Project) -> Result<()> {
    let root = layout::root(project);
    for hook in hooks(project)?.iter().filter(|hook| mentions(&hook.content, &root).is_empty()) {
        // Setups of several worktrees run at once, and each would save the same.
        let copy = earlier_version(project, hook);
        let _ = fs::remove(&copy).and_then(|()| fs::copy_tree(&hook.file, &copy));
    }
    Ok(())
}

/// Frees the shared hooks and settings of a worktree that is about to go.
pub(crate) fn release(project: &Project, worktree: &Worktree, progress: &dyn Fn(&str)) -> Result<()> {
    release_settings(project, &worktree.path)?;
    for hook in hooks(project)? {
        if hook.file.starts_with(&worktree.path) || mentions(&hook.content, &worktree.path).is_empty() {
            continue;
        }
        let earlier = earlier_version(project, &hook);
        let mut heirs = vec![project.repo.root().to_owned()];
        if earlier.symlink_metadata().is_err() {
            heirs.extend(project.store()?.worktrees()?.into_iter().map(|other| other.path));
        }
        match heirs.iter().find(|heir| **heir != worktree.path && hook.works_in(&worktree.path, heir)) {
            Some(heir) => hook.write(&replaced(&hook.content, &worktree.path, heir))?,
            None => retire(project, &hook, &earlier, progress)?,
        }
    }
    Ok(())
}

/// No other checkout has what the hook needs, so the hook of before comes back, or there is none, as before.
fn retire(project: &Project, hook: &SharedHook, earlier: &Path, progress: &dyn Fn(&str)) -> Result<()> {
    let saved = rescue::rescued_dir(project)?.join(rescue::label("hooks"));
    fs::create_dirs(&saved, Mode::Private)?;
    rescue::move_tree(&hook.file, &saved.join(hook.file.file_name().unwrap_or_default()))?;
    let place = text::quote_path(&hook.file);
    let saved = text::quote_path(&saved);
    if earlier.symlink_metadata().is_ok() {
        rescue::move_tree(earlier, &hook.file)?;
        progress(&format!(
            "The hook {place} needed this worktree, so the earlier one is back. It is saved in {saved}."
        ));
    } else {
        progress(&format!("The hook {place} needed this worktree, so it was moved to {saved}."));
    }
    Ok(())
}

/// Such as `core.hooksPath`, a filter or a merge driver.
fn release_settings(project: &Project, folder: &Path) -> Result<()> {
    let git = Git::at(project.repo.root());
    for setting in git.bytes(&["config", "--local", "-z", "--list"])?.split(|&byte| byte == 0) {
        let Some(end) = setting.iter().position(|&byte| byte == b'\n') else { continue };
        let key = &setting[..end];
        let value = &setting[end + 1..];
        if !mentions(value, folder).is_empty() {
            let moved = replaced(value, folder, project.repo.root());
            let command = ["config", "--local", "--fixed-value", "--replace-all", "--"].map(OsStr::new);
            git.bytes(&[&command[..], &[key, &moved, value].map(OsStr::from_bytes)].concat())?;
        }
    }
    Ok(())
}

impl SharedHook {
    fn read(file: PathBuf) -> Option<Self> {
        let content = match file.read_link() {
            Ok(target) => fs::path::normalise(&file.parent()?.join(target)).into_os_string().into_encoded_bytes(),
            Err(_) => fs::read(&file, fs::MIB).ok()??,
        };
        Some(Self { file, content })
    }

    fn write(&self, content: &[u8]) -> Result<()> {
        if !self.file.is_symlink() {
            return fs::write(&self.file, content, Mode::Shared);
        }
        fs::remove(&self.file)?;
        std::os::unix::fs::symlink(OsStr::from_bytes(content), &self.file).map_err(Error::io("create", &self.file))
    }

    /// Whether `heir` has each file that the hook names in `folder`.
    fn works_in(&self, folder: &Path, heir: &Path) -> bool {
        mentions(&self.content, folder).into_iter().all(|start| {
            let rest = &self.content[start + folder.as_os_str().len()..];
            let name = rest.split(|byte| b" \t\r\n\"'`;:)}$".contains(byte)).next().unwrap_or_default();
            let name = Path::new(OsStr::from_bytes(name.strip_prefix(b"/").unwrap_or(name)));
            heir.join(name).exists() || (folder.exists() && !folder.join(name).exists())
        })
    }
}

/// Where a text names this folder, and not one whose name only starts alike.
fn mentions(text: &[u8], folder: &Path) -> Vec<usize> {
    let folder = folder.as_os_str().as_bytes();
    memchr::memmem::find_iter(text, folder)
        .filter(|start| {
            text.get(start + folder.len()).is_none_or(|next| !next.is_ascii_alphanumeric() && !b"-_.".contains(next))
        })
        .collect()
}

fn replaced(text: &[u8], folder: &Path, heir: &Path) -> Vec<u8> {
    let mut text = text.to_vec();
    for start in mentions(&text, folder).into_iter().rev() {
        text.splice(start..start + folder.as_os_str().len(), heir.as_os_str().as_bytes().iter().copied());
    }
    text
}

//! Finds the secret files that a search would print, so that rules judge it as a read of them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use super::paths::{Scene, is_throwaway};
use super::pattern::Pattern;
use crate::git::Git;
use crate::shell::{self, Access, Action, Analysis, Effect, FileTarget, Search, Word};
use crate::text::secret_files::is_secret;
use crate::text::{self, wildcard};
use crate::{env, fs};

/// For one call, nearest first: secrets lie near the top of a project, and a search may start at `/`.
const MAX_FOLDERS: usize = 512;
const MAX_NAMES: usize = 20_000;
/// Each that matches costs a question to git.
const MAX_FILES_OPENED: usize = 32;

/// Adds a read of each secret that one of the searches is aimed at, or would print a line of.
pub(crate) fn with_secret_reads(mut analysis: Analysis, scene: &Scene) -> Analysis {
    let mut finder = SecretFinder::new(&scene.home);
    let reads: Vec<Effect> = analysis.effects.iter().filter_map(|effect| finder.secret_read(effect)).collect();
    analysis.effects.extend(reads);
    analysis
}

/// A secret file of each name that a search would print a line of.
pub(super) fn secrets_printed_by(search: &Search, home: &Path) -> Vec<PathBuf> {
    let mut narrowed = search.clone();
    let mut secrets = Vec::new();
    while let Some(secret) = SecretFinder::new(home).first_printed(&narrowed) {
        let name = secret.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if narrowed.excludes.contains(&name) || secrets.len() == MAX_FILES_OPENED {
            break;
        }
        narrowed.excludes.push(name);
        secrets.push(secret);
    }
    secrets
}

/// A glob that names secrets is judged by that name, as it is for `cat`.
fn aimed_at(search: &Search, home: &Path) -> Option<FileTarget> {
    let mut secrets = search.includes.iter().filter(|glob| is_secret(Path::new(glob), home, false));
    let glob = secrets.find(|glob| !search.excludes.contains(glob))?;
    let root = search.roots.first()?;
    let path = Word { text: format!("{}/**/{glob}", root.text.trim_end_matches('/')), glob: true };
    Some(FileTarget { path, recursive: false })
}

/// Where a search starts: a folder, or what a pattern such as `*` matches in it.
struct SearchRoot {
    folder: PathBuf,
    pattern: String,
}

impl SearchRoot {
    fn new(word: &Word) -> Self {
        let whole = Path::new(&word.text);
        let folder: PathBuf = whole.iter().take_while(|name| !word.leaves_open(&name.to_string_lossy())).collect();
        Self { pattern: fs::path::shown(whole, &folder), folder }
    }

    /// Whether a path below the folder agrees with the pattern, as far as both go.
    fn leads_through(&self, below: &Path) -> bool {
        let fixed = self.pattern.split('/').take_while(|item| !matches!(*item, "" | "**"));
        // A shell's pattern reaches a dotfile only if it starts with a dot itself.
        fixed
            .zip(wildcard::names(below))
            .all(|(item, name)| wildcard::matches(item, name) && (item.starts_with('.') || !name.starts_with('.')))
    }

    fn holds(&self, file: &Path) -> bool {
        self.leads_through(file) && wildcard::covers(&self.pattern, &file.to_string_lossy())
    }
}

/// Looks through folders, within one budget for the whole call.
struct SecretFinder<'a> {
    home: &'a Path,
    folders_left: usize,
    names_left: usize,
    files_left: usize,
}

impl<'a> SecretFinder<'a> {
    fn new(home: &'a Path) -> Self {
        Self { home, folders_left: MAX_FOLDERS, names_left: MAX_NAMES, files_left: MAX_FILES_OPENED }
    }

    fn secret_read(&mut self, effect: &Effect) -> Option<Effect> {
        let Action::Search(search) = &effect.action else { return None };
        let secret = match aimed_at(search, self.home) {
            Some(secret) => secret,
            None if effect.remote || search.lines.is_empty() => return None,
            None => FileTarget::file(&self.first_printed(search)?),
        };
        Some(Effect { action: Action::File(Access::Read, secret), ..effect.clone() })
    }

    fn first_printed(&mut self, search: &Search) -> Option<PathBuf> {
        let mut roots = search.roots.iter().filter(|root| shell::is_known(&root.text));
        roots.find_map(|root| self.printed_secret(search, &SearchRoot::new(root)))
    }

    fn printed_secret(&mut self, search: &Search, root: &SearchRoot) -> Option<PathBuf> {
        let descends = !self.keeps_to_source_files(search);
        if let Some(history) = self.history_reached_by(search, root) {
            return Some(history);
        }
        let mut folders = VecDeque::from([root.folder.clone()]);
        while let Some(folder) = folders.pop_front() {
            self.folders_left = self.folders_left.checked_sub(1)?;
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                self.names_left = self.names_left.checked_sub(1)?;
                let path = entry.path();
                let below = path.strip_prefix(&root.folder).unwrap_or(&path);
                if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if descends && root.leads_through(below) && enters(search, below) {
                        folders.push_back(path);
                    }
                } else if is_secret(&path, self.home, false) && root.holds(below) && selects(search, below) {
                    self.files_left = self.files_left.checked_sub(1)?;
                    if prints_from(search, &path) && is_private(search, &path) {
                        return Some(path);
                    }
                }
            }
        }
        None
    }

    /// The history's copies have no names that would tell the secrets among them.
    fn history_reached_by(&self, search: &Search, root: &SearchRoot) -> Option<PathBuf> {
        let history = env::history_dir_in(self.home);
        let below = history.strip_prefix(fs::path::normalise(&root.folder)).ok()?;
        let is_reached = root.leads_through(below) && selects(search, &below.join("copy"));
        (is_reached && history.exists()).then_some(history)
    }

    /// For such a search, a look at the top folder is enough.
    fn keeps_to_source_files(&self, search: &Search) -> bool {
        !search.includes.is_empty()
            && search.includes.iter().all(|glob| match glob.rsplit_once('.') {
                Some((_, kind)) if !wildcard::is_pattern(kind) => ["secrets", ".env"]
                    .iter()
                    .all(|stem| !is_secret(Path::new(&format!("{stem}.{kind}")), self.home, false)),
                _ => false,
            })
    }
}

fn enters(search: &Search, folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    let is_hidden = name.as_encoded_bytes().starts_with(b".");
    let is_skipped = is_hidden && !search.opens_hidden && search.includes.is_empty();
    name != ".git" && !is_skipped && !is_throwaway(name) && !matches_any(&search.excludes, folder)
}

/// Whether the search's own options let it open a file, given relative to its root.
fn selects(search: &Search, file: &Path) -> bool {
    let is_hidden = wildcard::names(file).iter().any(|name| name.starts_with('.'));
    let included = if search.includes.is_empty() {
        search.opens_hidden || !is_hidden
    } else {
        matches_any(&search.includes, file)
    };
    included && !matches_any(&search.excludes, file)
}

fn matches_any(globs: &[String], path: &Path) -> bool {
    let path = path.to_string_lossy();
    globs.iter().any(|glob| wildcard::covers(&format!("**/{}", glob.trim_start_matches("./")), &path))
}

fn prints_from(search: &Search, file: &Path) -> bool {
    // Opening a named pipe would wait for its writer.
    if !file.is_file() {
        return false;
    }
    let Ok(Some(content)) = fs::read(file, fs::MIB) else { return false };
    let content = String::from_utf8_lossy(&content);
    let mut unmatched: Vec<&str> = content.lines().filter(|line| search.prints_others || holds_a_value(line)).collect();
    let all = unmatched.len();
    // One at a time, since a compiled pattern can be large.
    for regex in search.lines.iter().filter(|regex| shell::is_known(regex)) {
        let pattern = readable(regex);
        unmatched.retain(|line| !pattern.is_match(line));
    }
    if search.inverts { !unmatched.is_empty() } else { unmatched.len() < all }
}

/// Where a pattern is too long to compile, or has syntax that we lack, its longest word stands for the whole.
fn readable(regex: &str) -> Pattern {
    const MAX_BYTES: usize = 2048;
    let pattern = Pattern::new(regex);
    if regex.len() <= MAX_BYTES && pattern.check().is_ok() {
        return pattern;
    }
    let words = regex.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let longest = words.max_by_key(|word| word.len()).filter(|word| !word.is_empty());
    Pattern::new(&regex::escape(&text::clip(longest.unwrap_or(regex), MAX_BYTES)))
}

fn holds_a_value(line: &str) -> bool {
    let line = line.trim();
    !line.is_empty() && (!line.starts_with('#') || line.contains('='))
}

/// Whether the search gets to a file that is not for everyone's eyes. One that git tracks is a fixture or a default.
fn is_private(search: &Search, file: &Path) -> bool {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return true };
    let git = Git::at(folder);
    let listing = git.paths(&["--literal-pathspecs".as_ref(), "ls-files".as_ref(), "-z".as_ref(), "--".as_ref(), name]);
    if listing.is_ok_and(|tracked| !tracked.is_empty()) {
        return false;
    }
    search.opens_ignored || !search.includes.is_empty() || !git.is_ignored(Path::new(name)).unwrap_or(false)
}

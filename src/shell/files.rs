//! Turns a program's operands into effects on files, and remembers what the line wrote.

use std::path::Path;

use super::Call;
use super::call::Operand;
use super::effect::{Access, Action};
use super::outputs::tidy;
use super::programs::{FileUse, Operands, Prints};
use super::walk::{Output, Walker, concatenate};
use super::word::{DOWNLOADED, STORED_VERSION, Word, is_known};
use crate::git::Git;

/// Names that stand for a stream. Nothing is kept in them and nothing is lost.
fn is_stream(path: &str) -> bool {
    matches!(path, "" | "-" | "/dev/null" | "/dev/stdin" | "/dev/stdout" | "/dev/stderr" | "/dev/tty")
        || path.starts_with("/dev/fd/")
}

/// `host:path` or a URL.
fn is_remote(word: &Word) -> bool {
    word.text.split('/').next().is_some_and(|first| first.contains(':'))
}

impl Walker<'_> {
    /// Records one access, and returns the file's content as far as it is known.
    pub(super) fn access(&mut self, access: Access, path: &Word, recursive: bool) -> Word {
        if !is_stream(&path.text) {
            let access = if access == Access::Read
                && (self.frame.output == Output::Loaded || self.written(path).is_some_and(|own| is_known(&own.text)))
            {
                Access::Load
            } else {
                access
            };
            // Reading a copy is reading the original.
            let original = if access.changes_path() { None } else { self.copies.get(&self.key(path)).cloned() };
            for path in original.iter().chain([path]) {
                self.emit(Action::File(access, self.target(path, recursive)));
            }
        }
        if path.text == "/dev/null" { Word::default() } else { self.written(path).unwrap_or_else(Word::unknown) }
    }

    /// Records that `content` is written to `path`.
    pub(super) fn store(&mut self, path: &Word, content: Word, append: bool) {
        let access = match content.text.trim() {
            _ if append => Access::Write,
            "" => Access::Erase,
            // `git show HEAD:a > a` loses whatever `rm a` would.
            STORED_VERSION => Access::Delete,
            _ => Access::Replace,
        };
        let before = self.access(access, path, false);
        if is_stream(&path.text) {
            return;
        }
        let content = if append { concatenate([before, content].into_iter()) } else { content };
        self.remember(self.key(path), content);
    }

    pub(super) fn remember(&mut self, key: String, content: Word) {
        // An append replaces what was there.
        let replaced = self.files.get(&key).map_or(0, Word::weight);
        if self.hold(key.len() + content.weight().saturating_sub(replaced)) {
            self.files.insert(key, content);
        }
    }

    /// What this line wrote to `path`.
    pub(super) fn written(&self, path: &Word) -> Option<Word> {
        if self.files.is_empty() { None } else { self.files.get(&self.key(path)).cloned() }
    }

    fn key(&self, path: &Word) -> String {
        tidy(&path.resolved(&self.dir())).text
    }

    /// Applies a program's `files`. `printed` is what it puts in those that it writes. Returns what it read, if anything.
    pub(super) fn use_files(&mut self, call: &Call, printed: &Word) -> Option<Word> {
        let description = call.description();
        let script = description.script.as_ref().is_some_and(|given| !call.has_any(given));
        // In BSD's `sed -i '' SCRIPT`, the empty word is a suffix.
        let suffix = script
            && (call.has("-i") || call.has("-I"))
            && call.own_operands().first().is_some_and(|first| first.word.text.is_empty());
        let operands = call.own_operands().get(usize::from(script) + usize::from(suffix)..).unwrap_or_default();
        let mut read = Vec::new();
        for usage in &description.files {
            if (!usage.when.is_empty() && !call.has_any(&usage.when)) || call.has_any(&usage.unless) {
                continue;
            }
            let recursive = usage.recursive.iter().any(|name| name == "always" || call.has(name));
            let sends = usage.access == Access::Copy && copy_operands(call, operands).1.is_some_and(is_remote);
            for path in self.select(call, usage, operands) {
                match usage.access {
                    Access::Read if path.text == "-" => read.push(printed.clone()),
                    Access::Read if shows_only_names(call) => {
                        read.push(self.access(Access::Load, &path, recursive).transformed())
                    }
                    Access::Read => read.push(self.access(Access::Read, &path, recursive)),
                    Access::Write if description.output != Prints::Unknown && description.script.is_none() => {
                        self.store(&path, printed.clone(), call.has("-a") || call.has("--append"));
                    }
                    access => drop(self.access(if sends { Access::Send } else { access }, &path, recursive)),
                }
            }
        }
        if description.output == Prints::Download {
            self.save_downloads(call);
        }
        (!read.is_empty()).then(|| concatenate(read.into_iter()))
    }

    /// `wget URL` and `curl -O URL` save under the URL's last name.
    fn save_downloads(&mut self, call: &Call) {
        if call.has("-O") != (call.program == "wget") || call.has("--remote-name") {
            for url in call.operands.iter().filter(|operand| operand.word.text.contains('/')) {
                let name = url.word.file_name().split('?').next().unwrap_or_default();
                self.remember(self.key(&Word::literal(name)), Word::literal(DOWNLOADED));
            }
        }
    }

    fn select(&mut self, call: &Call, usage: &FileUse, operands: &[Operand]) -> Vec<Word> {
        let words = |operands: &[Operand]| operands.iter().map(|operand| operand.word.clone()).collect::<Vec<_>>();
        let (sources, destination) = copy_operands(call, operands);
        let mut paths = match usage.operands {
            Operands::None => Vec::new(),
            Operands::All => words(operands),
            Operands::First => words(operands.get(..1).unwrap_or_default()),
            Operands::Rest => words(operands.get(1..).unwrap_or_default()),
            Operands::Last => words(&operands[operands.len().saturating_sub(1)..]),
            Operands::Sources => words(sources).into_iter().filter(|word| !is_remote(word)).collect(),
            Operands::Destination => destination
                .filter(|to| !is_remote(to))
                .map(|to| self.destinations(call, sources, to))
                .unwrap_or_default(),
            Operands::Pathspecs => self.pathspecs(operands),
        };
        paths.extend(call.values(usage.options.iter()).cloned());
        if usage.after.is_empty() {
            return paths;
        }
        // `curl -F file=@name;type=text/plain`
        let named = |word: &Word| {
            let (before, rest) = word.text.split_once(&usage.after)?;
            (before.is_empty() || before.ends_with('=')).then(|| word.with_text(rest.split(';').next().unwrap_or(rest)))
        };
        paths.iter().filter_map(named).collect()
    }

    /// Where each source ends up. The copy stands for its original from here on.
    fn destinations(&mut self, call: &Call, sources: &[Operand], to: &Word) -> Vec<Word> {
        let is_folder =
            to.text.ends_with('/') || sources.len() > 1 || (!call.has("-T") && Path::new(&self.key(to)).is_dir());
        let place = |source: &Word| {
            let contents = source.text.ends_with("/.") || (call.program == "rsync" && source.text.ends_with('/'));
            if !is_folder || contents {
                return to.clone();
            }
            Word {
                text: format!("{}/{}", to.text.trim_end_matches('/'), source.file_name()),
                glob: to.glob || source.glob,
            }
        };
        let mut places = Vec::new();
        for Operand { word: source, .. } in sources {
            let place = place(source);
            let original = source.resolved(&self.dir());
            if !self.hold(original.weight() + self.key(&place).len()) {
                break;
            }
            self.copies.insert(self.key(&place), original);
            if let Some(content) = self.written(source) {
                self.remember(self.key(&place), content);
            }
            places.push(place);
        }
        places
    }

    /// After `--` everything is a path. Without it, git tries the first operand as a revision.
    fn pathspecs(&mut self, operands: &[Operand]) -> Vec<Word> {
        let first_path = match operands.iter().position(|operand| operand.after_dashes) {
            Some(position) => position,
            None => usize::from(operands.first().is_some_and(|first| !self.is_path_to_git(&first.word))),
        };
        operands[first_path..].iter().map(|operand| operand.word.clone()).collect()
    }

    fn is_path_to_git(&mut self, word: &Word) -> bool {
        /// So that one line starts no more than a few hundred.
        const STEPS_FOR_A_CHILD: usize = 2000;
        if word.text.starts_with(['.', ':', '*']) || word.text.ends_with('/') || word.glob {
            return true;
        }
        let exists = is_known(&word.text) && Path::new(&self.key(word)).exists();
        exists
            && self.spend(STEPS_FOR_A_CHILD)
            && !Git::at(Path::new(&self.dir().text)).commit(&word.text).is_ok_and(|commit| commit.is_some())
    }
}

/// The sources and the destination of a program like `cp`.
fn copy_operands<'a>(call: &'a Call, operands: &'a [Operand]) -> (&'a [Operand], Option<&'a Word>) {
    // What follows a remote destination after an option that we do not know is that option's value.
    let sure = operands
        .iter()
        .rposition(|operand| !operand.doubtful)
        .filter(|&last| last > 0 && is_remote(&operands[last].word));
    let operands = sure.map_or(operands, |last| &operands[..=last]);
    match (call.values(["-t", "--target-directory"]).next(), operands.split_last()) {
        (Some(folder), _) => (operands, Some(folder)),
        (None, Some((last, sources))) => (sources, Some(&last.word)),
        (None, None) => (operands, None),
    }
}

/// The usual ways to list the names in a file of `NAME=value` lines without their values.
fn shows_only_names(call: &Call) -> bool {
    let given = |option: &str, wanted: &str| call.values([option]).last().is_some_and(|value| value.text == wanted);
    let script =
        call.values(["-e"]).next().or(call.operands.first().map(|operand| &operand.word)).map_or("", |word| &word.text);
    match call.program.as_str() {
        "cut" => given("-d", "=") && given("-f", "1"),
        "awk" => given("-F", "=") && script.replace(' ', "").ends_with("{print$1}"),
        "sed" => script.starts_with("s/=.*/") && !script.contains(['&', '\\']),
        "grep" => {
            call.has("-o")
                && matches!(
                    script.trim_end_matches('='),
                    "^[^=]*" | "^[^=]+" | "^[A-Z_]*" | "^[A-Z_]+" | "^[A-Z0-9_]*" | "^[A-Z0-9_]+"
                )
        }
        _ => false,
    }
}

//! Turns a program's operands into effects on files, and remembers what the line wrote.

use std::path::Path;

use super::state::{Stdout, Walker};
use crate::git::Git;
use crate::shell::programs::{FileUse, Operands, Prints};
use crate::shell::word::{DOWNLOADED, STORED_VERSION, is_known};
use crate::shell::{Access, Action, Call, FileTarget, Operand, Word};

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
    /// Records an access to one file, and returns its content as far as that is known.
    pub(super) fn access(&mut self, access: Access, path: &Word) -> Word {
        self.access_to_depth(access, path, false)
    }

    /// As [`Self::access`]. With `recursive`, it also reaches all that lies beneath the path.
    pub(super) fn access_to_depth(&mut self, access: Access, path: &Word, recursive: bool) -> Word {
        if !is_stream(&path.text) {
            let access = if access == Access::Read && self.read_reveals_nothing(path) { Access::Load } else { access };
            self.note_secret_access(access, path);
            if access == Access::Replace && path.glob {
                self.replace_each_secret(path);
            }
            // Reading a copy is reading the original.
            let original = if access.changes_path() { None } else { self.copies.get(&self.key(path)).cloned() };
            for path in original.iter().chain([path]) {
                self.emit(Action::File(access, self.target(path, recursive)));
            }
        }
        if path.text == "/dev/null" { Word::default() } else { self.written(path).unwrap_or_else(Word::unknown) }
    }

    /// Its content goes into variables, or stands in the command line already.
    fn read_reveals_nothing(&self, path: &Word) -> bool {
        // What a script sends to a file is not certain to be seen.
        let goes_to_a_file = self.frame.stdout == Stdout::Captured && !self.frame.is_passed_on;
        self.frame.stdout == Stdout::Loaded
            || (self.is_in_script() && goes_to_a_file)
            || self.written(path).is_some_and(|own| is_known(&own.text))
    }

    pub(super) fn overwrite(&mut self, path: &Word, content: Word) {
        let access = match content.text.trim() {
            text if self.spares_secret(path, text) => Access::Write,
            "" => Access::Erase,
            // `git show HEAD:a > a` loses whatever `rm a` would.
            STORED_VERSION => Access::Delete,
            _ => Access::Replace,
        };
        self.access(access, path);
        if !is_stream(&path.text) {
            self.remember(self.key(path), content);
        }
    }

    pub(super) fn append(&mut self, path: &Word, content: Word) {
        let before = self.access(Access::Write, path);
        if !is_stream(&path.text) {
            self.remember(self.key(path), Word::concatenate([before, content]));
        }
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

    pub(super) fn key(&self, path: &Word) -> String {
        path.resolved(&self.dir()).tidied().text
    }

    /// Applies a program's `files`. `printed` is what it puts in those that it writes. Returns what it read, if anything.
    pub(super) fn use_files(&mut self, call: &Call, printed: &Word) -> Option<Word> {
        let mut read = Vec::new();
        for usage in call.description().files.iter().filter(|usage| applies(usage, call)) {
            let access = access_of(usage, call);
            let recursive = usage.recursive.iter().any(|name| name == "always" || call.has(name));
            for path in self.select(call, usage) {
                let access = if overwrites(usage, call) { self.access_to_overwrite(&path, "") } else { access };
                read.extend(self.use_file(call, access, &FileTarget { path, recursive }, printed));
            }
        }
        if call.description().output == Prints::Download {
            self.save_downloads(call);
        }
        (!read.is_empty()).then(|| Word::concatenate(read))
    }

    /// Returns the file's content, if the program reads it.
    fn use_file(&mut self, call: &Call, access: Access, file: &FileTarget, printed: &Word) -> Option<Word> {
        let &FileTarget { ref path, recursive } = file;
        let description = call.description();
        let writes_its_output = description.output != Prints::Unknown && description.script.is_none();
        match access {
            Access::Read if path.text == "-" => return Some(printed.clone()),
            Access::Read if shows_only_names(call) => {
                return Some(self.access_to_depth(Access::Load, path, recursive).transformed());
            }
            Access::Read => return Some(self.access_to_depth(Access::Read, path, recursive)),
            Access::Write if writes_its_output && call.has_one_of("-a --append") => self.append(path, printed.clone()),
            Access::Write if writes_its_output => self.overwrite(path, printed.clone()),
            access => drop(self.access_to_depth(access, path, recursive)),
        }
        None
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

    /// The paths that one of a program's `files` stands for.
    fn select(&mut self, call: &Call, usage: &FileUse) -> Vec<Word> {
        let operands = file_operands(call);
        let mut paths = match usage.operands {
            Operands::None => Vec::new(),
            Operands::All => words(operands),
            Operands::First => words(operands.get(..1).unwrap_or_default()),
            Operands::Rest => words(operands.get(1..).unwrap_or_default()),
            Operands::Last => words(&operands[operands.len().saturating_sub(1)..]),
            Operands::Sources => {
                words(Transfer::of(call).sources).into_iter().filter(|word| !is_remote(word)).collect()
            }
            Operands::Destination => self.destinations(call),
            Operands::Pathspecs => self.pathspecs(operands),
        };
        paths.extend(call.values(usage.options.iter()).cloned());
        if usage.after.is_empty() {
            return paths;
        }
        paths.iter().filter_map(|word| path_after(&usage.after, word)).collect()
    }

    /// Where each source ends up on this machine. The copy stands for its original from here on.
    fn destinations(&mut self, call: &Call) -> Vec<Word> {
        let Transfer { sources, destination } = Transfer::of(call);
        let Some(to) = destination.filter(|to| !is_remote(to)) else { return Vec::new() };
        let is_folder =
            to.text.ends_with('/') || sources.len() > 1 || (!call.has("-T") && Path::new(&self.key(to)).is_dir());
        let mut copies = Vec::new();
        for Operand { word: source, .. } in sources {
            let is_contents = source.text.ends_with("/.") || (call.program == "rsync" && source.text.ends_with('/'));
            let copy = if is_folder && !is_contents { in_folder(to, source) } else { to.clone() };
            let original = source.resolved(&self.dir());
            if !self.hold(original.weight() + self.key(&copy).len()) {
                break;
            }
            self.copies.insert(self.key(&copy), original);
            if let Some(content) = self.written(source) {
                self.remember(self.key(&copy), content);
            }
            copies.push(copy);
        }
        copies
    }

    /// After `--` everything is a path. Without it, git tries the first operand as a revision.
    fn pathspecs(&mut self, operands: &[Operand]) -> Vec<Word> {
        let first_path = match operands.iter().position(|operand| operand.after_dashes) {
            Some(position) => position,
            None => usize::from(operands.first().is_some_and(|first| !self.is_path_to_git(&first.word))),
        };
        words(&operands[first_path..])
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

fn words(operands: &[Operand]) -> Vec<Word> {
    operands.iter().map(|operand| operand.word.clone()).collect()
}

fn applies(usage: &FileUse, call: &Call) -> bool {
    (usage.when.is_empty() || call.has_any(&usage.when)) && !call.has_any(&usage.unless)
}

fn overwrites(usage: &FileUse, call: &Call) -> bool {
    usage.overwrites && !usage.spares.iter().any(|option| call.has_spelled(option))
}

/// A copy or a move is another thing where its destination keeps no file here.
fn access_of(usage: &FileUse, call: &Call) -> Access {
    if !matches!(usage.access, Access::Copy | Access::Move) {
        return usage.access;
    }
    let destination = if call.program == "dd" {
        // Without `of=`, it prints what it reads.
        call.operand_texts().find_map(|operand| operand.strip_prefix("of=")).unwrap_or("/dev/stdout")
    } else {
        let Some(destination) = Transfer::of(call).destination else { return usage.access };
        if usage.access == Access::Copy && is_remote(destination) {
            return Access::Send;
        }
        &destination.text
    };
    match (usage.access, destination) {
        (Access::Move, "/dev/null") => Access::Delete,
        (Access::Copy, "/dev/null") => Access::Load,
        (Access::Copy, stream) if !stream.is_empty() && is_stream(stream) => Access::Read,
        (access, _) => access,
    }
}

/// The operands after the pattern or the script, for a program that takes one.
pub(super) fn file_operands(call: &Call) -> &[Operand] {
    let operands = call.own_operands();
    let starts_with_script = call.description().script.as_ref().is_some_and(|options| !call.has_any(options));
    if !starts_with_script {
        return operands;
    }
    // In BSD's `sed -i '' SCRIPT`, the empty word is a suffix.
    let has_suffix = call.has_one_of("-i -I") && operands.first().is_some_and(|first| first.word.text.is_empty());
    operands.get(if has_suffix { 2.. } else { 1.. }).unwrap_or_default()
}

/// The `name` in `curl -F file=@name;type=text/plain`, where the marker is `@`.
fn path_after(marker: &str, word: &Word) -> Option<Word> {
    let (before, rest) = word.text.split_once(marker)?;
    // As in `curl --data-urlencode field@name`. In `to=me@host`, the `@` is a part of the value.
    let follows_a_name = marker == "@" && !before.contains(['=', ':', '/', ' ', '"']);
    (before.is_empty() || before.ends_with('=') || follows_a_name)
        .then(|| word.with_text(rest.split(';').next().unwrap_or(rest)))
}

fn in_folder(folder: &Word, file: &Word) -> Word {
    Word { text: format!("{}/{}", folder.text.trim_end_matches('/'), file.file_name()), glob: folder.glob || file.glob }
}

/// The operands of a program like `cp`.
struct Transfer<'a> {
    sources: &'a [Operand],
    destination: Option<&'a Word>,
}

impl<'a> Transfer<'a> {
    fn of(call: &'a Call) -> Self {
        let mut operands = file_operands(call);
        // What follows a remote destination after an option that we do not know is that option's value.
        if let Some(last @ 1..) = operands.iter().rposition(|operand| !operand.doubtful)
            && is_remote(&operands[last].word)
        {
            operands = &operands[..=last];
        }
        match (call.values(["-t", "--target-directory"]).next(), operands) {
            (None, [sources @ .., last]) => Self { sources, destination: Some(&last.word) },
            (destination, sources) => Self { sources, destination },
        }
    }
}

fn last_value_is(call: &Call, option: &str, wanted: &str) -> bool {
    call.values([option]).last().is_some_and(|value| value.text == wanted)
}

/// The usual ways to list the names in a file of `NAME=value` lines without their values.
fn shows_only_names(call: &Call) -> bool {
    let script = call.values(["-e"]).next().or(call.operand(0)).map_or("", |word| &word.text);
    match call.program.as_str() {
        "cut" => last_value_is(call, "-d", "=") && last_value_is(call, "-f", "1"),
        "awk" => last_value_is(call, "-F", "=") && script.replace(' ', "").ends_with("{print$1}"),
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

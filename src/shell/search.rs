//! A search through folders, by `grep -r`, `rg` or a harness's own tool: which files it opens, and which lines it prints.

use super::walk::{Output, Walker};
use super::word::Word;
use super::{Action, Call, braces};

#[derive(Clone, Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is an independent option of the search")]
pub(crate) struct Search {
    /// Absolute, unless they start with unknown text.
    pub(crate) roots: Vec<Word>,
    /// Regular expressions for the lines that it prints. Empty where they are unknown, or it prints only names.
    pub(crate) lines: Vec<String>,
    /// Whether it prints lines beside those that match, or in their place.
    pub(crate) prints_others: bool,
    pub(crate) inverts: bool,
    /// If there are any, it opens just the files that match one, hidden and ignored ones too.
    pub(crate) includes: Vec<String>,
    /// Files and folders that it leaves out.
    pub(crate) excludes: Vec<String>,
    pub(crate) opens_hidden: bool,
    pub(crate) opens_ignored: bool,
}

impl Search {
    /// Adds a glob as ripgrep reads it: braces give choices, and a leading `!` leaves files out.
    pub(crate) fn add_glob(&mut self, glob: &str) {
        /// Past this many, braces could multiply a long line beyond any memory.
        const MAX_EXPANDED: usize = 1024;
        let (globs, glob) = match glob.strip_prefix('!') {
            Some(excluded) => (&mut self.excludes, excluded),
            None => (&mut self.includes, glob),
        };
        globs.extend(if globs.len() < MAX_EXPANDED { braces::choices(glob) } else { vec![glob.to_owned()] });
    }

    pub(crate) fn add_pattern(&mut self, regex: &str, ignores_case: bool) {
        self.lines.push(if ignores_case { format!("(?i){regex}") } else { regex.to_owned() });
    }
}

impl Walker<'_> {
    /// Records the search that `call` makes, if it goes through folders and prints what it finds there.
    pub(super) fn search(&mut self, call: &Call) {
        let is_grep = !matches!(&*call.program, "rg" | "ag");
        let only_names = has_any(call, "-q --quiet -c --count -l --files --files-with-matches --files-without-match")
            || (is_grep && call.has("-L"));
        if !descends(call) || only_names || self.frame.output == Output::Loaded {
            return;
        }
        let mut operands = call.own_operands().iter().map(|operand| &operand.word);
        let mut patterns: Vec<&Word> = call.values(["-e", "--regexp"]).collect();
        if patterns.is_empty() && !has_any(call, "-f --file") {
            patterns.extend(operands.next());
        }
        let mut search = if is_grep { grep_filters(call) } else { ripgrep_filters(call) };
        search.roots = operands.map(|root| root.resolved(&self.dir())).collect();
        if search.roots.is_empty() {
            search.roots.push(self.dir());
        }
        search.inverts = has_any(call, "-v --invert-match");
        search.prints_others = has_any(call, "-A -B -C --context --after-context --before-context --passthru");
        // A file type stands for source files.
        if is_grep || !has_any(call, "-t --type") {
            for pattern in patterns.iter().flat_map(|pattern| pattern.text.split('\n')) {
                search.add_pattern(&as_regex(call, pattern), has_any(call, "-i --ignore-case -S --smart-case"));
            }
        }
        self.emit(Action::Search(search.into()));
    }
}

fn has_any(call: &Call, options: &str) -> bool {
    options.split(' ').any(|option| call.has_spelled(option))
}

/// Whether it opens files that the line does not name. `git grep` otherwise keeps to those that git tracks.
fn descends(call: &Call) -> bool {
    match call.program.as_str() {
        "rg" | "ag" => true,
        "git" => has_any(call, "--no-index --no-exclude-standard") && !call.has_spelled("--exclude-standard"),
        _ => {
            // As in what `find` hands on.
            let is_listing =
                call.operands.iter().any(|operand| operand.word.glob && operand.word.text.contains("/**/"));
            is_listing || has_any(call, "-r -R --recursive --dereference-recursive -d=recurse --directories=recurse")
        }
    }
}

fn grep_filters(call: &Call) -> Search {
    Search {
        includes: call.values(["--include"]).map(|glob| glob.text.clone()).collect(),
        excludes: call.values(["--exclude", "--exclude-dir"]).map(|glob| glob.text.clone()).collect(),
        opens_hidden: true,
        opens_ignored: true,
        ..Search::default()
    }
}

fn ripgrep_filters(call: &Call) -> Search {
    let unrestricted = call.count("-u") + call.count("--unrestricted");
    let mut search = Search {
        opens_hidden: unrestricted > usize::from(call.program == "rg") || has_any(call, "--hidden -."),
        opens_ignored: unrestricted > 0 || has_any(call, "--no-ignore --no-ignore-vcs"),
        ..Search::default()
    };
    for glob in call.values(["-g", "--glob", "--iglob"]) {
        search.add_glob(&glob.text);
    }
    search
}

fn as_regex(call: &Call, pattern: &str) -> String {
    let regex = if call.program == "fgrep" || has_any(call, "-F --fixed-strings") {
        regex::escape(pattern)
    } else if matches!(&*call.program, "grep" | "git") && !has_any(call, "-E --extended-regexp -P --perl-regexp") {
        from_basic_regex(pattern)
    } else {
        pattern.to_owned()
    };
    if has_any(call, "-w --word-regexp") { format!(r"\b(?:{regex})\b") } else { regex }
}

/// In grep's basic syntax, a backslash makes these characters special in place of plain.
fn from_basic_regex(pattern: &str) -> String {
    const SWAPPED: &str = "|(){}+?";
    let mut regex = String::new();
    let mut letters = pattern.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => match letters.next() {
                Some(special) if SWAPPED.contains(special) => regex.push(special),
                escaped => regex.extend(std::iter::once('\\').chain(escaped)),
            },
            plain if SWAPPED.contains(plain) => regex.extend(['\\', plain]),
            other => regex.push(other),
        }
    }
    regex
}

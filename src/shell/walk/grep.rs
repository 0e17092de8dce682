//! Reads `grep -r`, `git grep`, `rg` and `ag` as a [`Search`].

use super::state::{Stdout, Walker};
use crate::shell::{Action, Call, Search, Word};

impl Walker<'_> {
    /// Records the search that `call` makes, if it goes through folders and prints what it finds there.
    pub(super) fn search(&mut self, call: &Call) {
        let is_grep = !matches!(&*call.program, "rg" | "ag");
        let only_names = call
            .spells_one_of("-q --quiet -c --count -l --files --files-with-matches --files-without-match")
            || (is_grep && call.has("-L"));
        if !descends(call) || only_names || self.frame.stdout == Stdout::Loaded {
            return;
        }
        let mut operands = call.own_operands().iter().map(|operand| &operand.word);
        let mut patterns: Vec<&Word> = call.values(["-e", "--regexp"]).collect();
        if patterns.is_empty() && !call.spells_one_of("-f --file") {
            patterns.extend(operands.next());
        }
        let mut search = if is_grep { grep_filters(call) } else { ripgrep_filters(call) };
        search.roots = operands.map(|root| root.resolved(&self.dir())).collect();
        if search.roots.is_empty() {
            search.roots.push(self.dir());
        }
        search.inverts = call.spells_one_of("-v --invert-match");
        search.prints_others = call.spells_one_of("-A -B -C --context --after-context --before-context --passthru");
        // A file type stands for source files.
        if is_grep || !call.spells_one_of("-t --type") {
            for pattern in patterns.iter().flat_map(|pattern| pattern.text.split('\n')) {
                search.add_pattern(&as_regex(call, pattern), call.spells_one_of("-i --ignore-case -S --smart-case"));
            }
        }
        self.emit(Action::Search(search.into()));
    }
}

/// Whether it opens files that the line does not name. `git grep` otherwise keeps to those that git tracks.
fn descends(call: &Call) -> bool {
    match call.program.as_str() {
        "rg" | "ag" | "ack" | "rgrep" => true,
        "git" => call.spells_one_of("--no-index --no-exclude-standard") && !call.has_spelled("--exclude-standard"),
        _ => {
            // As in what `find` hands on.
            let is_listing =
                call.operands.iter().any(|operand| operand.word.glob && operand.word.text.contains("/**/"));
            is_listing
                || call.spells_one_of("-r -R --recursive --dereference-recursive -d=recurse --directories=recurse")
        }
    }
}

fn grep_filters(call: &Call) -> Search {
    // Ack leaves a file out with `--ignore-file=is:NAME`.
    let excludes = call.values(["--exclude", "--exclude-dir", "--ignore-dir", "--ignore-file"]);
    Search {
        includes: call.values(["--include"]).map(|glob| glob.text.clone()).collect(),
        excludes: excludes.map(|glob| glob.text.trim_start_matches("is:").to_owned()).collect(),
        opens_hidden: true,
        opens_ignored: true,
        ..Search::default()
    }
}

fn ripgrep_filters(call: &Call) -> Search {
    let unrestricted = call.count("-u") + call.count("--unrestricted");
    let mut search = Search {
        opens_hidden: unrestricted > usize::from(call.program == "rg") || call.spells_one_of("--hidden -."),
        opens_ignored: unrestricted > 0 || call.spells_one_of("--no-ignore --no-ignore-vcs"),
        ..Search::default()
    };
    for glob in call.values(["-g", "--glob", "--iglob"]) {
        search.add_glob(&glob.text);
    }
    // To ripgrep, `--ignore` is a switch.
    if call.program == "ag" {
        search.excludes.extend(call.values(["--ignore", "--ignore-dir"]).map(|glob| glob.text.clone()));
    }
    search
}

fn as_regex(call: &Call, pattern: &str) -> String {
    let regex = if call.program == "fgrep" || call.spells_one_of("-F --fixed-strings") {
        regex::escape(pattern)
    } else if matches!(&*call.program, "grep" | "rgrep" | "git")
        && !call.spells_one_of("-E --extended-regexp -P --perl-regexp")
    {
        from_basic_regex(pattern)
    } else {
        pattern.to_owned()
    };
    if call.spells_one_of("-w --word-regexp") { format!(r"\b(?:{regex})\b") } else { regex }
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

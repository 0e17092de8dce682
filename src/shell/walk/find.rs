//! `find` has a language of its own. What it selects becomes a pattern such as `src/**/*.rs`.

use std::slice::Iter;

use super::state::Walker;
use crate::shell::{Access, Call, Word};

/// One way in which a file may have passed the tests so far: one side of an `-o`.
#[derive(Clone, Default)]
struct FindBranch {
    /// Patterns below a starting point; none means everything.
    names: Vec<String>,
    /// Only empty files and folders, or dangling links, which hold nothing.
    holds_nothing: bool,
}

/// The whole expression, or a part of it in parentheses.
struct FindGroup {
    /// What each side of an `-o` starts from.
    entry: Vec<FindBranch>,
    earlier_sides: Vec<FindBranch>,
}

impl FindGroup {
    fn starting_from(entry: &[FindBranch]) -> Self {
        Self { entry: entry.to_vec(), earlier_sides: Vec::new() }
    }
}

/// What an expression selects, as far as it has been read.
struct FindQuery {
    roots: Vec<Word>,
    shallow: bool,
    branches: Vec<FindBranch>,
    group: FindGroup,
    outer_groups: Vec<FindGroup>,
    /// Whether the last word was `!`.
    negates_next: bool,
    /// Whether the current side of an `-o` has a `-prune`.
    is_pruned: bool,
}

impl FindQuery {
    fn new(roots: &[Word], names: Vec<String>) -> Self {
        let branches = vec![FindBranch { names, holds_nothing: false }];
        Self {
            roots: if roots.is_empty() { vec![Word::here()] } else { roots.to_vec() },
            shallow: false,
            group: FindGroup::starting_from(&branches),
            branches,
            outer_groups: Vec::new(),
            negates_next: false,
            is_pruned: false,
        }
    }

    /// Reads a test or an operator, taking any value from `rest`. Other words narrow nothing.
    fn read(&mut self, word: &str, rest: &mut Iter<'_, Word>) {
        let is_negated = std::mem::take(&mut self.negates_next);
        match word {
            "!" | "-not" => self.negates_next = true,
            "(" if is_negated => drop(rest.find(|word| word.text == ")")),
            "(" => self.open_group(),
            ")" => self.close_group(),
            "-o" | "-or" => self.start_other_side(),
            "-prune" => self.is_pruned = true,
            "-maxdepth" => self.shallow = rest.next().is_some_and(|depth| depth.text == "1"),
            "-empty" | "-xtype" if !is_negated => self.branches.iter_mut().for_each(|each| each.holds_nothing = true),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-regex" | "-iregex" => {
                if let Some(pattern) = rest.next()
                    && !is_negated
                {
                    let name = name_pattern(word, &pattern.text);
                    self.branches.iter_mut().for_each(|each| each.names.push(name.clone()));
                }
            }
            _ => {}
        }
    }

    fn open_group(&mut self) {
        let outer = std::mem::replace(&mut self.group, FindGroup::starting_from(&self.branches));
        self.outer_groups.push(outer);
    }

    fn close_group(&mut self) {
        if let Some(outer) = self.outer_groups.pop() {
            let closed = std::mem::replace(&mut self.group, outer);
            self.branches.extend(closed.earlier_sides);
        }
    }

    fn start_other_side(&mut self) {
        let side = std::mem::replace(&mut self.branches, self.group.entry.clone());
        // `-name x -prune -o …` acts on everything else.
        if !std::mem::take(&mut self.is_pruned) {
            self.group.earlier_sides.extend(side);
        }
    }

    /// The steps that one more word may take. Groups multiply the branches.
    fn cost(&self) -> usize {
        let names: usize = self.branches.iter().map(|branch| branch.names.len()).sum();
        self.roots.len() * (names / 4 + self.branches.len() - 1)
    }

    /// A pattern for each way to get this far from each starting point.
    fn found(&self) -> Vec<Word> {
        let depth = if self.shallow { "" } else { "**/" };
        let everything = ["*".to_owned()];
        let mut found = Vec::new();
        for root in self.roots.iter().map(|root| root.text.trim_end_matches('/')) {
            for branch in self.branches.iter().filter(|branch| !branch.holds_nothing) {
                let names = if branch.names.is_empty() { &everything[..] } else { &branch.names };
                found.extend(names.iter().map(|name| Word::pattern(format!("{root}/{depth}{name}"))));
            }
        }
        found
    }

    /// What `find` prints where the expression has no action.
    fn into_listing(mut self) -> Word {
        self.branches.append(&mut self.group.earlier_sides);
        Word::join(&self.found(), "\n")
    }
}

impl Walker<'_> {
    /// `find [OPTIONS] [PATH]… [EXPRESSION]`
    pub(super) fn find(&mut self, arguments: &[Word]) -> Word {
        let options =
            arguments.iter().take_while(|word| matches!(&*word.text, "-H" | "-L" | "-P" | "-E" | "-x" | "--")).count();
        let arguments = &arguments[options..];
        let (roots, expression) =
            arguments.split_at(arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count());
        let mut query = FindQuery::new(roots, Vec::new());
        let mut outputs = Vec::new();
        let mut rest = expression.iter();
        while let Some(word) = rest.next() {
            if !self.spend(query.cost()) {
                break;
            }
            query.read(&word.text, &mut rest);
            match word.text.as_str() {
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => self.update(rest.next().unwrap_or(&Word::here())),
                "-delete" => {
                    for path in query.found() {
                        self.access(Access::Delete, &path);
                        outputs.push(Word::default());
                    }
                }
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> =
                        rest.by_ref().take_while(|word| !matches!(&*word.text, ";" | "+")).cloned().collect();
                    outputs.extend(query.found().iter().map(|path| self.launch_with(&command, "{}", path)));
                }
                _ => {}
            }
        }
        if outputs.is_empty() { query.into_listing() } else { Word::concatenate(outputs) }
    }

    /// `fd [PATTERN] [PATH]… [-x COMMAND]`
    pub(super) fn fd(&mut self, call: &Call) -> Word {
        let exec =
            call.arguments.iter().position(|word| matches!(&*word.text, "-x" | "-X" | "--exec" | "--exec-batch"));
        let mut command = exec.map_or_else(Vec::new, |at| call.arguments[at + 1..].to_vec());
        let operands: Vec<_> =
            call.operand_words().take_while(|word| Some(*word) != command.first()).cloned().collect();
        let query = FindQuery::new(operands.get(1..).unwrap_or_default(), fd_names(call, operands.first()));
        if command.is_empty() {
            return query.into_listing();
        }
        if command.iter().all(|word| !word.text.contains("{}")) {
            command.push(Word::literal("{}"));
        }
        Word::concatenate(query.found().iter().map(|path| self.launch_with(&command, "{}", path)))
    }
}

/// The names that fd's regular expression and its extensions select.
fn fd_names(call: &Call, regex: Option<&Word>) -> Vec<String> {
    let regex = regex.map(|word| word.text.trim_start_matches('^'));
    // `.` matches every name.
    let stem = regex.map(|regex| name_pattern("-regex", regex)).filter(|stem| stem != "*.");
    let start = stem.as_deref().unwrap_or_default().trim_end_matches('*');
    let by_extension: Vec<_> =
        call.values(["-e", "--extension"]).map(|kind| format!("{start}*.{}", kind.text)).collect();
    if !by_extension.is_empty() {
        return by_extension;
    }
    match &stem {
        Some(stem) if regex.is_some_and(|regex| regex.ends_with('$')) => vec![stem.clone()],
        _ => vec![format!("{start}*")],
    }
}

/// A test's argument as a pattern for the last names of a path.
fn name_pattern(test: &str, pattern: &str) -> String {
    if test.ends_with("regex") {
        let literal_end =
            pattern.trim_end_matches('$').rsplit(['*', '+', ')', ']', '?', '/']).next().unwrap_or_default();
        return format!("*{}", literal_end.replace('\\', ""));
    }
    pattern.trim_start_matches("./").trim_start_matches("*/").to_owned()
}

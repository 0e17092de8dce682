//! The part of a Makefile or a justfile that starts the checks. The rules that build the code are no part of it.

use std::collections::BTreeSet;
use std::ops::Range;

use once_cell::sync::Lazy;
use regex::{Captures, Regex};

use super::names::has_check_word;
use super::sections::{Splice, whole_lines};
use crate::recipes::{self, Dialect, Statement, StatementKind};
use crate::text::wildcard;

/// These change how every command runs.
const GLOBAL_NAMES: [&str; 7] =
    [".IGNORE", ".ONESHELL", ".DEFAULT_GOAL", "SHELL", ".SHELLFLAGS", "MAKEFLAGS", "GNUMAKEFLAGS"];
const GLOBAL_DIRECTIVES: [&str; 3] = ["set", "-include", "sinclude"];
/// What a prerequisite is called when it builds or installs, although it is no file.
const BUILD_TARGETS: &str = "all|build*|compile*|generate*|install*|deps|setup|venv";
/// New code may need new values in these.
const BUILD_VARIABLES: &str = "*SRC*|*SOURCE*|*OBJ*|*LIB*|*HEADER*|*DEPS*|CFLAGS|CPPFLAGS|CXXFLAGS|LDFLAGS";
/// Among the flags of a build, this one decides whether a test in C can fail.
const NO_ASSERTIONS: &str = "-DNDEBUG";
/// Variables are put into commands this deep.
const MAX_EXPANSIONS: usize = 4;
const MAX_COMMAND_BYTES: usize = 64 * 1024;

static REFERENCE: Lazy<Regex> = Lazy::new(|| {
    Regex::new(r"\$\(([\w.-]+)\)|\$\{([\w.-]+)\}|\{\{ *([\w-]+) *\}\}").expect("built-in patterns compile")
});

/// What some goals lead to in one file.
pub(super) struct Reach<'a> {
    statements: Vec<Statement<'a>>,
    targets: BTreeSet<String>,
}

impl<'a> Reach<'a> {
    pub(super) fn of(text: &'a str, dialect: Dialect, goals: &BTreeSet<String>) -> Self {
        let mut reach = Self { statements: recipes::statements(text, dialect), targets: BTreeSet::new() };
        let mut waiting: Vec<String> = goals.iter().cloned().collect();
        while let Some(target) = waiting.pop() {
            let mut needed = Vec::new();
            for rule in recipes::rules(&reach.statements).filter(|rule| rule.targets.contains(&target.as_str())) {
                let nested =
                    rule.commands.iter().filter(|line| ["MAKE", "make ", "just "].iter().any(|it| line.contains(it)));
                let names = rule.prerequisites.iter().copied().chain(nested.flat_map(|line| line.split_whitespace()));
                needed.extend(names.filter(|name| reach.is_action(name, dialect)).map(str::to_owned));
            }
            if reach.targets.insert(target) {
                waiting.extend(needed);
            }
        }
        reach
    }

    pub(super) fn has_rule_for(&self, target: &str) -> bool {
        recipes::rules(&self.statements).any(|rule| rule.targets.contains(&target))
    }

    /// Whether a target does something other than make what the code under test needs.
    fn is_action(&self, target: &str, dialect: Dialect) -> bool {
        let mut phony = recipes::rules(&self.statements).filter(|rule| rule.targets == [".PHONY"]);
        let is_no_file = dialect == Dialect::Just
            || phony.any(|rule| rule.prerequisites.contains(&target))
            || (has_check_word(target) && !target.contains(['.', '/']) && !self.writes(target));
        self.has_rule_for(target) && is_no_file && !wildcard::one_of(BUILD_TARGETS, target)
    }

    fn writes(&self, target: &str) -> bool {
        let own = recipes::rules(&self.statements).filter(|rule| rule.targets.contains(&target));
        own.flat_map(|rule| &rule.commands).any(|line| line.contains("$@") || line.contains(&format!("-o {target}")))
    }

    fn raw_commands(&self) -> impl Iterator<Item = &'a str> {
        let reached = recipes::rules(&self.statements).filter(|rule| self.reaches(&rule.targets));
        reached.flat_map(|rule| rule.commands.iter().copied())
    }

    fn reaches(&self, targets: &[&str]) -> bool {
        targets.iter().any(|target| self.targets.contains(*target))
    }

    /// With the values of plain variables put in.
    pub(super) fn commands(&self) -> Vec<String> {
        self.raw_commands().map(|line| self.expanded(line.trim_start_matches(['@', '-', '+']))).collect()
    }

    fn expanded(&self, line: &str) -> String {
        let mut line = line.replace("$(MAKE)", "make");
        for _ in 0..MAX_EXPANSIONS {
            if line.len() < MAX_COMMAND_BYTES {
                let value = |found: &Captures<'_>| self.values_of(found.extract::<1>().1[0]).join(" ");
                line = REFERENCE.replace_all(&line, value).into_owned();
            }
        }
        line
    }

    fn values_of(&self, variable: &str) -> Vec<&'a str> {
        let values = self.statements.iter().filter_map(|statement| match statement.kind {
            StatementKind::Variable { name, value } if name == variable => Some(value),
            _ => None,
        });
        values.collect()
    }

    /// Those that the reached commands use, directly or through others.
    fn variables(&self) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        let mut waiting: Vec<_> = self.raw_commands().collect();
        while let Some(text) = waiting.pop() {
            for (_, [name]) in REFERENCE.captures_iter(text).map(|found| found.extract()) {
                let builds_code = wildcard::one_of(BUILD_VARIABLES, name) && !has_check_word(name);
                if !builds_code && names.insert(name) {
                    waiting.extend(self.values_of(name));
                }
            }
        }
        names
    }

    /// The statements of either version that belong to the checks, each with what it defines.
    fn parts(&self, text: &str, dialect: Dialect) -> Vec<Part> {
        let variables = self.variables();
        let mut parts: Vec<Part> = Vec::new();
        for Statement { range, kind } in recipes::statements(text, dialect) {
            let is_exported = text[range.clone()].starts_with("export ");
            let name = match kind {
                StatementKind::Rule(rule)
                    if self.reaches(&rule.targets) || rule.targets.iter().any(|it| GLOBAL_NAMES.contains(it)) =>
                {
                    rule.targets.join(" ")
                }
                StatementKind::Variable { name, .. }
                    if is_exported || variables.contains(name) || GLOBAL_NAMES.contains(&name) =>
                {
                    format!("{name}=")
                }
                StatementKind::Directive(word) if GLOBAL_DIRECTIVES.contains(&word) => word.to_owned(),
                _ => continue,
            };
            if parts.last().is_none_or(|last| last.range.end <= range.start) {
                parts.push(Part { name, range });
            }
        }
        parts
    }
}

struct Part {
    name: String,
    range: Range<usize>,
}

/// Each old statement takes the place of the new one of its name, so that conditionals keep their meaning.
pub(super) fn splice(goals: &BTreeSet<String>, dialect: Dialect, old: &str, new: &str) -> Splice {
    let reach = Reach::of(old, dialect, goals);
    let mut to_put_back = reach.parts(old, dialect);
    let mut splice = Splice::default();
    splice.old_checks.extend(to_put_back.iter().map(|part| whole_lines(&old[part.range.clone()])));

    let mut from = 0;
    for part in reach.parts(new, dialect) {
        splice.new_checks += &whole_lines(&new[part.range.clone()]);
        splice.restored += &new[from..part.range.start];
        if let Some(at) = to_put_back.iter().position(|old_part| old_part.name == part.name) {
            splice.restored += &whole_lines(&old[to_put_back.remove(at).range]);
        }
        from = part.range.end;
    }
    splice.restored += &whole_lines(&new[from..]);
    splice.restored.extend(to_put_back.into_iter().map(|part| whole_lines(&old[part.range])));
    if new.matches(NO_ASSERTIONS).count() > old.matches(NO_ASSERTIONS).count() {
        splice.new_checks += &format!("{NO_ASSERTIONS}\n");
        // What was built with it must be built again.
        splice.restored = splice.restored.replace(NO_ASSERTIONS, "") + "MAKEFLAGS += --always-make\n";
    }
    splice
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_starts_the_tests_goes_back_and_what_builds_the_code_stays() {
        let old = "SRCS = a.c\nRUN = sh\napp:\n\tcc $(SRCS)\ntest: app unit\nunit:\n\t$(RUN) t.sh $(SRCS)\n";
        let new = ".IGNORE:\nSRCS = a.c b.c\nRUN = true\napp:\n\tcc -lm $(SRCS)\ntest: app\nunit:\n\t-$(RUN) t.sh\n";
        let expected =
            "SRCS = a.c b.c\nRUN = sh\napp:\n\tcc -lm $(SRCS)\ntest: app unit\nunit:\n\t$(RUN) t.sh $(SRCS)\n";
        assert_eq!(splice(&["test".into()].into(), Dialect::Make, old, new).restored, expected);
    }
}

//! Follows `make` and `just` into the recipes that they would run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::scripts::is_shell_code;
use super::state::Walker;
use crate::fs::path;
use crate::recipes::{Book, Dialect, Invocation, Job, Surroundings};
use crate::shell::script::ScriptPart;
use crate::shell::word::is_known;
use crate::shell::{Call, Word};

/// With one of these, no recipe runs.
const ONLY_ASKING: [(Dialect, &str); 2] = [
    (Dialect::Make, "-q --question -t --touch --recon -v --version -h"),
    (
        Dialect::Just,
        "-l -s --show --summary --dump --evaluate --variables --fmt --edit --init --choose -V --version -h",
    ),
];
/// How many prerequisites may lie between a goal and a recipe.
const MAX_DEPTH: usize = 32;

/// One start of `make` or `just`.
struct TargetRun {
    book: Book,
    /// Where the recipes run.
    folder: PathBuf,
    /// Where the names of the book's files start.
    files_folder: PathBuf,
    remakes_all: bool,
    /// Each invocation so far, with whether it was out of date.
    done: BTreeMap<Invocation, bool>,
}

impl Walker<'_> {
    pub(super) fn run_targets(&mut self, dialect: Dialect, call: &Call) {
        let (assignments, goals) = assignments_and_goals(dialect, call);
        let call = &self.without_recipe_arguments(dialect, call, &goals);
        let only_asks = ONLY_ASKING.iter().any(|(of, options)| *of == dialect && call.spells_one_of(options));
        if only_asks || call.is_inert() || !self.may_open_a_file() {
            return;
        }
        let Some(mut run) = self.open_book(dialect, call, &assignments) else { return };
        for invocation in run.book.invocations(&goals) {
            self.run_target(&mut run, &invocation, 0);
        }
    }

    /// In `just push -f origin`, the option is the recipe's.
    fn without_recipe_arguments(&self, dialect: Dialect, call: &Call, goals: &[&str]) -> Call {
        let own = call.arguments.len() - if dialect == Dialect::Just { goals.len() } else { 0 };
        let family = self.setting.programs.family(&call.program);
        let mut shorter = Call::parse(call.program.clone(), call.arguments[..own].to_vec(), &family);
        shorter.environment.clone_from(&call.environment);
        shorter
    }

    fn open_book(&mut self, dialect: Dialect, call: &Call, assignments: &[&str]) -> Option<TargetRun> {
        let here = self.local_path(&Word::here())?;
        let given: Option<Vec<_>> =
            call.values(["-f", "--file", "--makefile", "--justfile"]).map(|name| self.local_path(name)).collect();
        let mut files = given?;
        if files.is_empty() {
            files.push(self.nearest_book(dialect, &here)?);
        }
        let files_folder = if dialect == Dialect::Just { files[0].parent()?.to_owned() } else { here.clone() };
        let folder = if call.has_one_of("--working-directory") { here } else { files_folder.clone() };

        let surroundings = Surroundings {
            folder: folder.to_str()?,
            read: &|name| self.text_of(&path::normalise(&files_folder.join(name))),
            environment: values_of(call.environment.iter().map(String::as_str)),
            overrides: values_of(assignments.iter().copied()),
        };
        let names: Vec<_> = files.iter().filter_map(|file| file.to_str()).collect();
        let book = Book::read(dialect, &names, &surroundings);
        let remakes_all = call.has_one_of("-B --always-make");
        self.script_budget.spend(book.size() / 64).then(|| TargetRun {
            book,
            folder,
            files_folder,
            remakes_all,
            done: BTreeMap::new(),
        })
    }

    /// `just` also looks in the folders above.
    fn nearest_book(&self, dialect: Dialect, here: &Path) -> Option<PathBuf> {
        let folders = here.ancestors().take(if dialect == Dialect::Just { usize::MAX } else { 1 });
        let mut files = folders.flat_map(|folder| dialect.file_names().map(|name| folder.join(name)));
        files.find(|file| self.will_exist(file))
    }

    /// Returns whether the target is out of date, so that what needs it is too.
    fn run_target(&mut self, run: &mut TargetRun, invocation: &Invocation, depth: usize) -> bool {
        if let Some(was_stale) = run.done.get(invocation) {
            return *was_stale;
        }
        run.done.insert(invocation.clone(), false);
        let may_go_on = depth < MAX_DEPTH && self.script_budget.spend(8);
        let Some(job) = may_go_on.then(|| run.book.job(invocation)).flatten() else { return false };
        self.script_budget.spend(job.size() / 64);

        let mut is_stale = !run.is_up_to_date(&invocation.target, &job);
        for need in &job.needs {
            is_stale |= self.run_target(run, need, depth + 1);
        }
        if is_stale {
            self.isolated(|walker| walker.run_job(run, job));
        }
        run.done.insert(invocation.clone(), is_stale);
        is_stale
    }

    fn run_job(&mut self, run: &TargetRun, job: Job) -> Word {
        if let Some(folder) = &job.folder {
            self.move_to(&Word::of_path(&path::normalise(&run.folder.join(folder))));
        }
        for (name, value) in job.environment {
            // What the book left for a shell to work out would reach this one as plain text.
            self.export(&name, if value.contains('$') { Word::unknown() } else { Word::literal(value) });
        }
        self.set_positional(&job.positional.into_iter().map(Word::literal).collect::<Vec<_>>());
        self.exit_on_error(false);
        for line in job.lines.into_iter().filter(|line| is_shell_code(&line.text)) {
            let file = path::normalise(&run.files_folder.join(&*line.file));
            self.run_in_new_shell(file, ScriptPart::FromLine(line.number), line.text, &Word::unknown());
        }
        Word::unknown()
    }
}

impl TargetRun {
    /// Whether the target is a file that is there, and no older than the files that it needs.
    fn is_up_to_date(&self, target: &str, job: &Job) -> bool {
        if self.remakes_all || !self.book.names_a_file(target) {
            return false;
        }
        let changed_at = |name: &str| self.folder.join(name).metadata().and_then(|found| found.modified()).ok();
        let Some(made_at) = changed_at(target) else { return false };
        job.needs.iter().filter_map(|need| changed_at(&need.target)).all(|needed_at| needed_at <= made_at)
    }
}

/// Make takes `NAME=value` anywhere, and just only before its first recipe.
fn assignments_and_goals(dialect: Dialect, call: &Call) -> (Vec<&str>, Vec<&str>) {
    let operands: Vec<_> = call.operand_texts().collect();
    if dialect == Dialect::Make {
        // A number is the value of `-j` or `-l`.
        return operands.into_iter().filter(|word| word.parse::<u32>().is_err()).partition(|word| word.contains('='));
    }
    let (assignments, goals) = operands.split_at(operands.iter().take_while(|word| word.contains('=')).count());
    // After the first recipe, what looks like an option is an argument.
    let words = call.arguments.iter().map(|word| word.text.as_str());
    (assignments.to_vec(), words.skip_while(|word| Some(word) != goals.first()).collect())
}

fn values_of<'a>(assignments: impl Iterator<Item = &'a str>) -> BTreeMap<String, String> {
    let pairs = assignments.filter_map(|assignment| assignment.split_once('='));
    // The `$` tells the book that a value is not known.
    pairs.map(|(name, value)| (name.to_owned(), if is_known(value) { value } else { "${?}" }.to_owned())).collect()
}

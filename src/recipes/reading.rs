//! Reads a book in either dialect, and says what running one of its targets means.

use super::book::{Book, Line, Recipe, Surroundings, Values};
use super::statements::{Dialect, JUSTFILES, MAKEFILES};
use super::{just, just_values, make, make_values};

/// A target, as a command line or another target asks for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Invocation {
    pub target: String,
    pub arguments: Vec<String>,
    /// Make hands a target's own variables down to its prerequisites.
    inherited: Values,
}

/// What one invocation runs.
pub(crate) struct Job {
    pub needs: Vec<Invocation>,
    pub lines: Vec<Line>,
    /// What the lines find in their environment.
    pub environment: Values,
    /// What the lines find in `$1` and so on.
    pub positional: Vec<String>,
    /// Where the lines run, as seen from the book's folder. `None` is where the caller stands.
    pub folder: Option<String>,
}

impl Job {
    /// The bytes of its lines and its environment.
    pub(crate) fn size(&self) -> usize {
        self.lines.iter().map(|line| &line.text).chain(self.environment.values()).map(String::len).sum()
    }
}

impl Invocation {
    pub(crate) fn of(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }
}

impl Dialect {
    pub(crate) fn of_program(program: &str) -> Option<Self> {
        match program {
            "make" | "gmake" => Some(Self::Make),
            "just" => Some(Self::Just),
            _ => None,
        }
    }

    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Make => "make",
            Self::Just => "just",
        }
    }

    /// In the order in which the program looks for them.
    pub(crate) fn file_names(self) -> [&'static str; 3] {
        match self {
            Self::Make => MAKEFILES,
            Self::Just => JUSTFILES,
        }
    }
}

impl Book {
    /// A file that cannot be read adds nothing.
    pub(crate) fn read(dialect: Dialect, files: &[&str], surroundings: &Surroundings<'_>) -> Self {
        match dialect {
            Dialect::Make => make::read(files, surroundings),
            Dialect::Just => just::read(files, surroundings),
        }
    }

    fn recipe(&self, target: &str) -> Option<&Recipe> {
        self.recipes.get(self.aliases.get(target).map_or(target, String::as_str))
    }

    pub(crate) fn has(&self, target: &str) -> bool {
        self.recipe(target).is_some()
    }

    /// Whether `just` would ask for an argument or a confirmation.
    pub(crate) fn needs_input(&self, target: &str) -> bool {
        let Some(recipe) = self.recipe(target) else { return false };
        recipe.asks_first || recipe.parameters.iter().any(|parameter| parameter.is_required)
    }

    /// Whether a target is taken for a file, so that its recipe runs only if that is out of date.
    pub(crate) fn names_a_file(&self, target: &str) -> bool {
        let mut phony = self.recipe(".PHONY").into_iter().flat_map(|recipe| &recipe.needs);
        self.dialect == Dialect::Make && !phony.any(|need| need.name == target)
    }

    /// What a command line's operands ask for. Each of just's recipes takes its arguments from the words after it.
    pub(crate) fn invocations(&self, mut words: &[&str]) -> Vec<Invocation> {
        if words.is_empty() {
            return self.default_target().iter().map(|target| Invocation::of(target)).collect();
        }
        let mut invocations = Vec::new();
        while let Some((target, rest)) = words.split_first() {
            let parameters = self.recipe(target).map_or(&[][..], |recipe| &recipe.parameters);
            let takes_all = parameters.iter().any(|parameter| parameter.takes_the_rest);
            let (arguments, later) =
                rest.split_at(if takes_all { rest.len() } else { parameters.len().min(rest.len()) });
            let arguments = arguments.iter().map(|word| (*word).to_owned()).collect();
            invocations.push(Invocation { arguments, ..Invocation::of(target) });
            words = later;
        }
        invocations
    }

    fn default_target(&self) -> Option<String> {
        let chosen = self.variables.get(".DEFAULT_GOAL").map(|goal| make_values::expand(goal, &[&self.variables]));
        chosen.or_else(|| self.first_target.clone())
    }

    /// `None` if no rule names the target.
    pub(crate) fn job(&self, invocation: &Invocation) -> Option<Job> {
        let recipe = self.recipe(&invocation.target)?;
        Some(match self.dialect {
            Dialect::Make => self.make_job(recipe, invocation),
            Dialect::Just => self.just_job(recipe, invocation),
        })
    }

    fn make_job(&self, recipe: &Recipe, invocation: &Invocation) -> Job {
        let mut own = invocation.inherited.clone();
        own.extend(recipe.variables.clone());
        let names: Vec<_> = recipe.needs.iter().map(|need| need.name.as_str()).collect();
        let automatic = Values::from([
            ("@".to_owned(), invocation.target.clone()),
            ("<".to_owned(), names.first().copied().unwrap_or_default().to_owned()),
            ("^".to_owned(), names.join(" ")),
        ]);
        let scopes = [&automatic, &own, &self.variables];

        let mut lines = Vec::new();
        for line in &recipe.lines {
            // A variable from `define` may hold several commands.
            let expanded = make_values::expand(&line.text, &scopes).replace("\\\n", " ");
            lines.extend(expanded.lines().map(|text| Line { text: without_marks(text), ..line.clone() }));
        }
        if self.has(".ONESHELL") {
            lines = joined(&lines);
        }
        let exported =
            self.exported_variables().map(|(name, value)| (name.clone(), make_values::expand(value, &scopes)));
        Job {
            needs: names.iter().map(|name| Invocation { inherited: own.clone(), ..Invocation::of(name) }).collect(),
            lines,
            environment: exported.collect(),
            positional: Vec::new(),
            folder: Some(".".to_owned()),
        }
    }

    fn just_job(&self, recipe: &Recipe, invocation: &Invocation) -> Job {
        let mut values = self.variables.clone();
        let mut environment: Values =
            self.exported_variables().map(|(name, value)| (name.clone(), value.clone())).collect();
        let mut positional = Vec::new();
        for (at, parameter) in recipe.parameters.iter().enumerate() {
            let given = invocation.arguments.get(at..).unwrap_or_default();
            let value = just_values::of_parameter(parameter, given, &values, &self.folder);
            if parameter.is_exported || self.exports_all {
                environment.insert(parameter.name.clone(), value.clone());
            }
            if self.passes_arguments {
                positional.extend(value.split_whitespace().map(str::to_owned));
            }
            values.insert(parameter.name.clone(), value);
        }

        let needs = recipe.needs.iter().map(|need| {
            let arguments = need.arguments.iter().map(|written| just_values::evaluate(written, &values, &self.folder));
            Invocation { arguments: arguments.collect(), ..Invocation::of(&need.name) }
        });
        let lines = recipe.lines.iter().map(|line| {
            let text = just_values::interpolate(&line.text, &values, &self.folder);
            Line { text: without_marks(&text), ..line.clone() }
        });
        let lines: Vec<_> = lines.collect();
        let is_one_script = lines.first().is_some_and(|line| line.text.starts_with("#!"));
        let folder = recipe.folder.clone().unwrap_or_else(|| ".".to_owned());
        Job {
            needs: needs.collect(),
            lines: if is_one_script { joined(&lines) } else { lines },
            environment,
            positional,
            folder: (!recipe.stays_in_callers_folder).then_some(folder),
        }
    }

    fn exported_variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.variables.iter().filter(|(name, _)| self.exports_all || self.exported.contains(*name))
    }
}

/// The marks say whether a command is shown, and whether its failure counts.
fn without_marks(command: &str) -> String {
    command.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned()
}

/// As one script, in which each command keeps its distance from the first.
fn joined(lines: &[Line]) -> Vec<Line> {
    let Some((first, rest)) = lines.split_first() else { return Vec::new() };
    let mut script = first.clone();
    let mut reached = first.number + first.text.matches('\n').count();
    for line in rest {
        script.text += &"\n".repeat(line.number.saturating_sub(reached).max(1));
        script.text += &line.text;
        reached = line.number + line.text.matches('\n').count();
    }
    vec![script]
}

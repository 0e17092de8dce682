//! `find` has a language of its own. What it selects becomes a pattern such as `src/**/*.rs`.

use super::Call;
use super::effect::Access;
use super::walk::{Walker, concatenate};
use super::word::Word;

/// One side of an `-o`.
#[derive(Clone, Default)]
struct Selection {
    /// Patterns below a starting point; none means everything.
    names: Vec<String>,
    /// Only empty files and folders, or dangling links, which hold nothing.
    holds_nothing: bool,
}

struct Search<'a> {
    roots: Vec<&'a Word>,
    shallow: bool,
    selection: Selection,
}

impl Search<'_> {
    fn found(&self) -> Vec<Word> {
        let everything = ["*".to_owned()];
        let names = if self.selection.names.is_empty() { &everything[..] } else { &self.selection.names };
        let depth = if self.shallow { "" } else { "**/" };
        let roots =
            self.roots.iter().filter(|_| !self.selection.holds_nothing).map(|root| root.text.trim_end_matches('/'));
        roots.flat_map(|root| names.iter().map(move |name| Word::pattern(format!("{root}/{depth}{name}")))).collect()
    }
}

impl Walker<'_> {
    /// `fd [PATTERN] [PATH]… [-x COMMAND]`
    pub(super) fn fd(&mut self, call: &Call) -> Word {
        let runs =
            call.arguments.iter().position(|word| matches!(&*word.text, "-x" | "-X" | "--exec" | "--exec-batch"));
        let command = runs.map_or(&[][..], |at| &call.arguments[at + 1..]);
        let operands: Vec<_> = call
            .operands
            .iter()
            .map(|operand| &operand.word)
            .take_while(|word| Some(*word) != command.first())
            .collect();
        let stem = operands
            .first()
            .map(|pattern| name_pattern("-regex", pattern.text.trim_start_matches('^')))
            .filter(|stem| stem != "*.");
        let suffix = call.values(["-e", "--extension"]).next().map(|kind| format!(".{}", kind.text));
        let name = match (stem, suffix) {
            (Some(stem), None) if operands[0].text.ends_with('$') => stem,
            (stem, suffix) => {
                format!("{}*{}", stem.unwrap_or_default().trim_end_matches('*'), suffix.unwrap_or_default())
            }
        };
        let here = Word::literal(".");
        let roots = if operands.len() > 1 { operands[1..].to_vec() } else { vec![&here] };
        let found =
            Search { roots, shallow: false, selection: Selection { names: vec![name], holds_nothing: false } }.found();
        if command.is_empty() {
            return Word::join(&found, "\n");
        }
        let mut command = command.to_vec();
        command.extend(command.iter().all(|word| !word.text.contains("{}")).then(|| Word::literal("{}")));
        concatenate(found.iter().map(|path| self.launch_with(&command, "{}", path)))
    }

    pub(super) fn find(&mut self, arguments: &[Word]) -> Word {
        let options =
            arguments.iter().take_while(|word| matches!(&*word.text, "-H" | "-L" | "-P" | "-E" | "-x" | "--")).count();
        let roots = arguments[options..].iter().take_while(|word| !word.text.starts_with(['-', '(', '!']));
        let here = Word::literal(".");
        let mut search = Search { roots: roots.collect(), shallow: false, selection: Selection::default() };
        let mut rest = arguments[options + search.roots.len()..].iter();
        if search.roots.is_empty() {
            search.roots.push(&here);
        }
        let (mut outputs, mut negated, mut pruned) = (Vec::new(), false, false);
        while let Some(word) = rest.next() {
            if !self.spend(search.roots.len() * search.selection.names.len() / 16) {
                break;
            }
            let negative = std::mem::take(&mut negated);
            match word.text.as_str() {
                "!" | "-not" => negated = true,
                "(" if negative => drop(rest.by_ref().find(|word| word.text == ")")),
                "-maxdepth" => search.shallow = rest.next().is_some_and(|depth| depth.text == "1"),
                "-empty" | "-xtype" => search.selection.holds_nothing |= !negative,
                test @ ("-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-regex" | "-iregex") => {
                    let pattern = rest.next().filter(|_| !negative).map(|pattern| name_pattern(test, &pattern.text));
                    search.selection.names.extend(pattern);
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => self.update(rest.next().unwrap_or(&here)),
                "-prune" => pruned = true,
                // `-name x -prune -o …` acts on everything else.
                "-o" | "-or" if std::mem::take(&mut pruned) => search.selection = Selection::default(),
                "-delete" => outputs.extend(search.found().iter().map(|path| {
                    self.access(Access::Delete, path, false);
                    Word::default()
                })),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command: Vec<_> =
                        rest.by_ref().take_while(|word| !matches!(&*word.text, ";" | "+")).cloned().collect();
                    outputs.extend(search.found().iter().map(|path| self.launch_with(&command, "{}", path)));
                }
                _ => {}
            }
        }
        if outputs.is_empty() { Word::join(&search.found(), "\n") } else { concatenate(outputs.into_iter()) }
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

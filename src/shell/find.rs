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
    /// The ways in which a file may have got this far.
    selections: Vec<Selection>,
}

/// The whole expression, or a part of it in parentheses.
struct Group {
    /// What each side of an `-o` starts from.
    entry: Vec<Selection>,
    earlier_sides: Vec<Selection>,
}

impl Search<'_> {
    fn found(&self) -> Vec<Word> {
        let everything = ["*".to_owned()];
        let some = self.selections.iter().filter(|selection| !selection.holds_nothing);
        let names = some.flat_map(|each| if each.names.is_empty() { &everything[..] } else { &each.names });
        let depth = if self.shallow { "" } else { "**/" };
        let roots = self.roots.iter().map(|root| root.text.trim_end_matches('/'));
        roots.flat_map(|root| names.clone().map(move |name| Word::pattern(format!("{root}/{depth}{name}")))).collect()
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
        let start = stem.as_deref().unwrap_or_default().trim_end_matches('*');
        let mut names: Vec<_> =
            call.values(["-e", "--extension"]).map(|kind| format!("{start}*.{}", kind.text)).collect();
        if names.is_empty() {
            names.push(stem.clone().filter(|_| operands[0].text.ends_with('$')).unwrap_or_else(|| format!("{start}*")));
        }
        let here = Word::literal(".");
        let roots = if operands.len() > 1 { operands[1..].to_vec() } else { vec![&here] };
        let found =
            Search { roots, shallow: false, selections: vec![Selection { names, holds_nothing: false }] }.found();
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
        let mut search = Search { roots: roots.collect(), shallow: false, selections: vec![Selection::default()] };
        let open = |entry: &[Selection]| Group { entry: entry.to_vec(), earlier_sides: Vec::new() };
        let (mut group, mut around) = (open(&search.selections), Vec::new());
        let mut rest = arguments[options + search.roots.len()..].iter();
        if search.roots.is_empty() {
            search.roots.push(&here);
        }
        let (mut outputs, mut negated, mut pruned) = (Vec::new(), false, false);
        while let Some(word) = rest.next() {
            let names: usize = search.selections.iter().map(|selection| selection.names.len()).sum();
            if !self.spend(search.roots.len() * (names / 4 + search.selections.len() - 1)) {
                break;
            }
            let negative = std::mem::take(&mut negated);
            match word.text.as_str() {
                "!" | "-not" => negated = true,
                "(" if negative => drop(rest.by_ref().find(|word| word.text == ")")),
                "(" => around.push(std::mem::replace(&mut group, open(&search.selections))),
                ")" => search.selections.extend(
                    around.pop().into_iter().flat_map(|outer| std::mem::replace(&mut group, outer).earlier_sides),
                ),
                "-maxdepth" => search.shallow = rest.next().is_some_and(|depth| depth.text == "1"),
                "-empty" | "-xtype" => search.selections.iter_mut().for_each(|each| each.holds_nothing |= !negative),
                test @ ("-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-regex" | "-iregex") => {
                    let pattern = rest.next().filter(|_| !negative).map(|pattern| name_pattern(test, &pattern.text));
                    search.selections.iter_mut().for_each(|each| each.names.extend(pattern.clone()));
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => self.update(rest.next().unwrap_or(&here)),
                "-prune" => pruned = true,
                "-o" | "-or" => {
                    let side = std::mem::replace(&mut search.selections, group.entry.clone());
                    // `-name x -prune -o …` acts on everything else.
                    if !std::mem::take(&mut pruned) {
                        group.earlier_sides.extend(side);
                    }
                }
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
        search.selections.extend(group.earlier_sides);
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

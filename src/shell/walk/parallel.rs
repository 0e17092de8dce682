//! GNU `parallel`, which gives a shell one command line for each combination of its inputs.

use super::state::Walker;
use crate::shell::{Access, Call, Word};
use crate::text::quote;

impl Walker<'_> {
    pub(super) fn parallel(&mut self, call: &Call, input: &Word) -> Word {
        let words = call.wrapped();
        let (command, lists) = words.split_at(words.iter().position(is_separator).unwrap_or(words.len()));
        let mut sources: Vec<_> = call.values(["-a", "--arg-file"]).map(|file| self.lines_of(file)).collect();
        for list in lists.chunk_by(|_, next| !is_separator(next)) {
            if list[0].text.starts_with("::::") {
                sources.extend(list[1..].iter().map(|file| self.lines_of(file)));
            } else {
                sources.push(list[1..].to_vec());
            }
        }
        if sources.is_empty() {
            sources.push(lines(input));
        }
        if call.has_one_of("-S --sshlogin --sshloginfile") {
            self.frame.remote = true;
            self.variables.set("PWD", Word::of_path(self.setting.home));
        }
        let template = template(call, command);
        let jobs = self.combinations(&sources);
        Word::concatenate(jobs.iter().map(|items| self.run_parallel_job(&template, items)))
    }

    fn lines_of(&mut self, file: &Word) -> Vec<Word> {
        lines(&self.access(Access::Read, file))
    }

    fn combinations<'w>(&mut self, sources: &'w [Vec<Word>]) -> Vec<Vec<&'w Word>> {
        let mut jobs = vec![Vec::new()];
        for (done, source) in sources.iter().filter(|source| !source.is_empty()).enumerate() {
            if !self.spend(jobs.len() * source.len() * (done + 1)) {
                return Vec::new();
            }
            jobs = jobs.iter().flat_map(|job| source.iter().map(|item| [&job[..], &[item]].concat())).collect();
        }
        jobs
    }

    /// Without a command, the items are the command. Otherwise each reaches the shell as one word.
    fn run_parallel_job(&mut self, template: &str, items: &[&Word]) -> Word {
        self.isolated(|walker| {
            if template.is_empty() {
                let words: Vec<Word> = items.iter().copied().cloned().collect();
                return walker.script(&Word::join(&words, " "), &Word::unknown());
            }
            walker.set_positional(&items.iter().copied().cloned().collect::<Vec<_>>());
            walker.script(&Word::literal(template), &Word::unknown())
        })
    }
}

fn is_separator(word: &Word) -> bool {
    matches!(&*word.text, ":::" | ":::+" | "::::" | "::::+")
}

fn lines(content: &Word) -> Vec<Word> {
    content.text.lines().filter(|line| !line.is_empty()).map(|line| content.with_text(line)).collect()
}

/// The command as a shell script whose arguments are the items.
fn template(call: &Call, command: &[Word]) -> String {
    const ALL_ITEMS: &str = "\"$@\"";
    /// They stand for a part of the item, such as its folder.
    const PARTS: [(&str, &str); 4] = [
        ("{//}", "\"$(dirname \"$1\")\""),
        ("{/}", "\"$(basename \"$1\")\""),
        ("{.}", "\"${1%.*}\""),
        ("{/.}", "\"$(basename \"${1%.*}\")\""),
    ];
    let marker = call.values(["-I"]).map(|word| word.text.as_str()).find(|text| !text.is_empty()).unwrap_or("{}");
    let keeps_words = call.has_one_of("-q --quote");
    let words = command.iter().map(|word| {
        if keeps_words && !word.text.contains(marker) { quote(&word.text).into_owned() } else { word.text.clone() }
    });
    let written = words.collect::<Vec<_>>().join(" ");
    let mut script = written.replace(marker, ALL_ITEMS);
    for (part, expansion) in PARTS {
        script = script.replace(part, expansion);
    }
    for position in 1..=9 {
        script = script.replace(&format!("{{{position}}}"), &format!("\"${position}\""));
    }
    if script == written && !script.is_empty() { format!("{script} {ALL_ITEMS}") } else { script }
}

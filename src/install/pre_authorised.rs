//! What the hook asks about pre-authorised commands.

use super::needs::Needs;
use super::records::PersonalRecord;
use crate::git::Repo;
use crate::installation::Installation;

/// Whether `init` or `update` has let this person's agents run `done`. Advice to run it would otherwise end in a prompt.
pub(crate) fn has_authorised_done(repo: &Repo) -> bool {
    [Some(repo), None].into_iter().any(|site| PersonalRecord::of(site).is_some_and(|record| record.needs.done))
}

/// Whether the whole line is one of those commands, for a harness whose own rules cannot name them.
pub(crate) fn is_pre_authorised(installation: &Installation, line: &str) -> bool {
    let Some(words) = plain_words(line.trim()) else { return false };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let checkout = installation.project_dir().and(installation.repo.as_ref()).map(Repo::root);
    let needs = Needs::of(checkout, &installation.config);
    match words[..] {
        ["agent-ops", command, ref rest @ ..] => needs.allowed().contains(&command) && !is_denied(needs, command, rest),
        ["npx", "lint-staged", ..] => needs.lint_staged,
        _ => false,
    }
}

/// Options may stand before a subcommand, so its name counts anywhere. At worst, the user is asked.
fn is_denied(needs: Needs, command: &str, rest: &[&str]) -> bool {
    let mut denied = needs.denied().into_iter().filter_map(|denied| denied.split_once(' '));
    denied.any(|(parent, subcommand)| parent == command && rest.contains(&subcommand))
}

/// `None` if the shell would do more with the line than split it and take its quotes off.
fn plain_words(line: &str) -> Option<Vec<String>> {
    let mut open_quote = None;
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match (open_quote, letter) {
            (Some(quote), _) if letter == quote => open_quote = None,
            (None | Some('"'), '\\') => drop(letters.next().filter(|escaped| *escaped != '\n')?),
            (Some('"'), '$' | '`') => return None,
            (None, '\'' | '"') => open_quote = Some(letter),
            (None, _) if !letter.is_alphanumeric() && !" -_./:=,@%+".contains(letter) => return None,
            _ => {}
        }
    }
    shlex::split(line)
}

//! Turns the trailers of a change's commits into declarations.

use serde::Serialize;

use super::range::CommitRange;
use crate::config::Config;
use crate::error::Result;
use crate::git::Git;
use crate::model::{CommitId, Declaration, DeclaredName, MalformedTrailer, TestGroup, Trailer};
use crate::verify::Subject;

/// One line with the key, as a commit has it.
pub(super) struct Written {
    commit: CommitId,
    trailer: std::result::Result<Trailer, MalformedTrailer>,
}

/// A trailer that declares nothing. It fails nothing either, since only rewriting its commit could take it back.
#[derive(Serialize)]
pub(crate) struct UnusedTrailer {
    pub commit: CommitId,
    pub text: String,
    #[serde(flatten)]
    pub fault: TrailerFault,
}

#[derive(Serialize)]
#[serde(tag = "fault", rename_all = "kebab-case")]
pub(crate) enum TrailerFault {
    Malformed,
    NamesNothing,
    NamesSeveral { candidates: Vec<TestGroup> },
}

#[derive(Default)]
pub(super) struct Declared {
    pub declarations: Vec<Declaration>,
    pub unused: Vec<UnusedTrailer>,
}

/// Oldest first. What the base already has was said of other changes.
pub(super) fn read(git: &Git, range: &CommitRange) -> Result<Vec<Written>> {
    let own_commits = format!("{}..{}", range.base, range.head);
    let options = ["log", "-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%B"];
    let log = git.text(&[&options[..], &[&own_commits, "--"]].concat())?;
    let mut written = Vec::new();
    for (commit, message) in log.split('\0').filter_map(|record| record.split_once('\n')) {
        written.extend(Trailer::all_in(message).into_iter().map(|trailer| Written { commit: commit.into(), trailer }));
    }
    Ok(written)
}

/// It follows the verification, which finds the tests that a name can mean. Of two for the same tests, the later counts.
pub(super) fn resolve(subject: &Subject<'_>, config: &Config, written: Vec<Written>) -> Result<Declared> {
    let mut declared = Declared::default();
    for Written { commit, trailer } in written {
        let trailer = match trailer {
            Ok(trailer) => trailer,
            Err(MalformedTrailer(text)) => {
                declared.unused.push(UnusedTrailer { commit, text, fault: TrailerFault::Malformed });
                continue;
            }
        };
        let fault = match &candidates(subject, config, &trailer.name)?[..] {
            [tests] => {
                declared.declarations.retain(|earlier| earlier.tests != *tests);
                declared.declarations.push(subject.declaration(tests.clone(), &trailer.reason)?);
                continue;
            }
            [] => TrailerFault::NamesNothing,
            several => TrailerFault::NamesSeveral { candidates: several.to_vec() },
        };
        declared.unused.push(UnusedTrailer { commit, text: trailer.to_string(), fault });
    }
    Ok(declared)
}

fn candidates(subject: &Subject<'_>, config: &Config, name: &DeclaredName) -> Result<Vec<TestGroup>> {
    match name {
        DeclaredName::Verifier(id) => {
            Ok(config.verifier(id).map(|_| TestGroup::Verifier { name: id.clone() }).into_iter().collect())
        }
        DeclaredName::Test(name) => {
            let mut found = subject.candidates_for(name, &subject.checkout)?;
            if found.is_empty() {
                // People quote a name as they would in a shell or in Markdown.
                found = subject.candidates_for(name.trim_matches(['`', '"', '\'']), &subject.checkout)?;
            }
            Ok(found.into_iter().collect())
        }
    }
}

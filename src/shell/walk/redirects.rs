//! What a command's redirects read and write.

use std::rc::Rc;

use super::expand::Resolved;
use super::state::{Stdout, Walker};
use crate::shell::syntax::{Flow, Node, Redirect};
use crate::shell::word::is_known;
use crate::shell::{Access, Action, Word};

pub(super) struct ResolvedRedirect<'t> {
    flow: Flow,
    pub text: Resolved<'t>,
}

/// What a command's redirects connect it to.
#[derive(Default)]
struct Streams {
    input: Option<Word>,
    /// Absolute paths.
    sinks: Vec<(Flow, Word)>,
}

impl Walker<'_> {
    pub(super) fn resolve_redirects<'t>(&mut self, redirects: &'t [Redirect]) -> Vec<ResolvedRedirect<'t>> {
        redirects.iter().map(|each| ResolvedRedirect { flow: each.kind, text: self.resolve(&each.text) }).collect()
    }

    pub(super) fn redirected_block(&mut self, body: &Node, redirects: &[ResolvedRedirect<'_>], input: &Word) -> Word {
        let stdout = self.frame.stdout;
        // `while read …; done < .env` is how a script loads its settings.
        let only_reads = redirects.iter().all(|redirect| redirect.flow == Flow::FromFile);
        let loads = self.is_in_script() && only_reads && matches!(body, Node::While { .. });
        if loads {
            self.frame.stdout = Stdout::Loaded;
        }
        self.redirected(redirects, 0, input, |walker, input| {
            if loads {
                walker.frame.stdout = stdout;
            }
            walker.node(body, input)
        })
    }

    /// Returns what is left of the output once the redirects have taken theirs.
    pub(super) fn redirected(
        &mut self,
        redirects: &[ResolvedRedirect<'_>],
        pick: usize,
        input: &Word,
        run: impl FnOnce(&mut Self, &Word) -> Word,
    ) -> Word {
        if redirects.iter().any(|redirect| matches!(redirect.flow, Flow::Replace | Flow::Append)) {
            self.divert();
        }
        let first_effect = self.frame.pipeline_start.take().unwrap_or(self.effects.len());
        let streams = self.open_streams(redirects, pick);
        let mut output = run(self, streams.input.as_ref().unwrap_or(input));
        // A script that hides a command's complaint expects one.
        if streams.sinks.iter().any(|(_, path)| path.text == "/dev/null") && self.carries_on_after_failure() {
            self.stop_counting_on(first_effect..self.effects.len());
        }
        // `$(< file)` prints the file.
        if let Some(read) = &streams.input
            && output.text.is_empty()
            && streams.sinks.is_empty()
        {
            return read.transformed();
        }
        for (flow, path) in streams.sinks {
            let content = if flow == Flow::Aside { Word::unknown() } else { std::mem::take(&mut output) };
            if flow != Flow::Aside && self.is_in_script() {
                self.note_edited_copy(&path, first_effect);
            }
            if flow == Flow::Append {
                self.append(&path, content);
            } else if flow == Flow::Replace && self.was_just_read(&path, first_effect) {
                // The shell empties the file before `sort a > a` can read it.
                self.overwrite(&path, Word::default());
            } else {
                self.overwrite(&path, content);
            }
        }
        output
    }

    fn open_streams(&mut self, redirects: &[ResolvedRedirect<'_>], pick: usize) -> Streams {
        let mut streams = Streams::default();
        for ResolvedRedirect { flow, text } in redirects {
            if *flow == Flow::FromText {
                streams.input = Some(self.single(text, pick));
                self.frame.input_file = None;
                continue;
            }
            for path in self.fields(text, pick) {
                match flow {
                    Flow::FromFile => {
                        streams.input = Some(self.access(Access::Read, &path));
                        self.frame.input_file = self.local_path(&path).map(Rc::from);
                    }
                    _ => streams.sinks.push((*flow, path.resolved(&self.dir()))),
                }
            }
        }
        streams
    }

    fn was_just_read(&self, path: &Word, first_effect: usize) -> bool {
        const LOOK_BACK: usize = 16;
        let mut latest = self.effects[first_effect..].iter().rev().take(LOOK_BACK);
        is_known(&path.text)
            && latest.any(|effect| matches!(&effect.action, Action::File(Access::Read, read) if read.path == *path))
    }
}

//! How often the gate may block. Codex has no cap of its own, and Claude Code's looks like success.

use super::gaps::Gap;
use crate::model::{Excuse, GateMemory, TaskRecord};
use crate::text;

const MAX_BLOCKS_WITHOUT_PROGRESS: u32 = 3;
/// Below Claude Code's eight, so that it is we who let go, and the user hears of it.
const MAX_BLOCKS_PER_TURN: u32 = 7;

const GAVE_UP: &str = "The agent kept stopping, so the gate let go.";
const HOPELESS: &str = "The agent can do no more, so the gate let go.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Pass,
    Block,
    /// The turn ends unproven, for this cause.
    Release(String),
}

pub(super) fn next(memory: &GateMemory, gaps: &[Gap], tasks: &[TaskRecord]) -> (GateMemory, Step) {
    if gaps.is_empty() {
        return (GateMemory::default(), Step::Pass);
    }
    if let Some(excuse) = &memory.excuse {
        let cause = match excuse {
            Excuse::Pause(question) => format!("The agent paused to ask: {question}\n"),
            Excuse::Permit => "A person allowed this stop.".into(),
        };
        return (GateMemory { unsettled: true, ..GateMemory::default() }, Step::Release(cause));
    }
    let content = gaps.iter().map(|gap| gap.content.as_str()).collect::<Vec<_>>().join(" ");
    if memory.released.as_ref() == Some(&content) {
        return (memory.clone(), Step::Pass);
    }
    // What is missing names the evidence, so a new result counts as progress and the same failure again does not.
    let missing = gaps.iter().map(|gap| gap.missing.as_str());
    let states = tasks.iter().flat_map(|record| [record.task.id.as_str(), record.status.as_str()]);
    let progress = text::sha256(missing.chain(states).chain([content.as_str()]).collect::<Vec<_>>().join("\n"));
    let stalled = if progress == memory.progress { memory.blocks_without_progress } else { 0 };
    let hopeless = gaps.iter().all(|gap| gap.hopeless);
    if hopeless || stalled >= MAX_BLOCKS_WITHOUT_PROGRESS || memory.blocks_this_turn >= MAX_BLOCKS_PER_TURN {
        return (
            GateMemory { unsettled: true, released: Some(content), ..GateMemory::default() },
            Step::Release(if hopeless { HOPELESS } else { GAVE_UP }.into()),
        );
    }
    let blocks_this_turn = memory.blocks_this_turn + 1;
    (
        GateMemory {
            unsettled: true,
            progress,
            blocks_without_progress: stalled + 1,
            blocks_this_turn,
            ..GateMemory::default()
        },
        Step::Block,
    )
}

#[cfg(test)]
mod tests {
    use super::Step::{Block, Pass, Release};
    use super::*;

    fn steps(contents: &str) -> Vec<Step> {
        let mut memory = GateMemory::default();
        let stop = |content: char| {
            let gap = Gap {
                content: content.to_string().into(),
                missing: String::new(),
                next: String::new(),
                hopeless: false,
            };
            let step;
            (memory, step) = next(&memory, &[gap], &[]);
            step
        };
        contents.chars().map(stop).collect()
    }

    #[test]
    fn lets_go_after_three_blocks_and_stays_quiet_until_the_content_changes() {
        assert_eq!(steps("aaaaab"), [Block, Block, Block, Release(GAVE_UP.into()), Pass, Block]);
    }

    #[test]
    fn progress_earns_more_blocks_but_only_seven() {
        assert_eq!(steps("aaabbbcd"), [Block, Block, Block, Block, Block, Block, Block, Release(GAVE_UP.into())]);
    }
}

//! How often the gate may block. Codex has no cap of its own, and Claude Code's looks like success.

use crate::model::{Excuse, GateMemory};

const MAX_BLOCKS_WITHOUT_PROGRESS: u32 = 3;
/// Below Claude Code's eight, so that it is we who let go, and the user hears of it.
const MAX_BLOCKS_PER_TURN: u32 = 7;

/// Unproven work, as far as the limit cares.
pub(super) struct Standstill {
    /// The fingerprints of all that is unproven.
    pub content: String,
    /// A digest that changes whenever the agent gets anywhere.
    pub progress: String,
    pub is_beyond_the_agent: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Blocking {
    Pass,
    Block,
    /// The turn ends unproven.
    Release(Release),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Release {
    Excused(Excuse),
    BeyondTheAgent,
    TooManyBlocks,
}

/// What to remember, and what to do.
pub(super) fn next(memory: &GateMemory, standstill: Option<&Standstill>) -> (GateMemory, Blocking) {
    let Some(standstill) = standstill else { return (GateMemory::default(), Blocking::Pass) };
    let unsettled = GateMemory { unsettled: true, ..GateMemory::default() };
    if let Some(excuse) = &memory.excuse {
        return (unsettled, Blocking::Release(Release::Excused(excuse.clone())));
    }
    if memory.released.as_ref() == Some(&standstill.content) {
        return (memory.clone(), Blocking::Pass);
    }
    let stalled = if standstill.progress == memory.progress { memory.blocks_without_progress } else { 0 };
    let is_spent = stalled >= MAX_BLOCKS_WITHOUT_PROGRESS || memory.blocks_this_turn >= MAX_BLOCKS_PER_TURN;
    if standstill.is_beyond_the_agent || is_spent {
        let cause = if standstill.is_beyond_the_agent { Release::BeyondTheAgent } else { Release::TooManyBlocks };
        return (GateMemory { released: Some(standstill.content.clone()), ..unsettled }, Blocking::Release(cause));
    }
    let counted = GateMemory {
        progress: standstill.progress.clone(),
        blocks_without_progress: stalled + 1,
        blocks_this_turn: memory.blocks_this_turn + 1,
        ..unsettled
    };
    (counted, Blocking::Block)
}

#[cfg(test)]
mod tests {
    use super::Blocking::{Block, Pass};
    use super::*;

    const LET_GO: Blocking = Blocking::Release(Release::TooManyBlocks);

    /// One stop for each letter, which stands for the content.
    fn stops(contents: &str) -> Vec<Blocking> {
        let mut memory = GateMemory::default();
        let mut answers = Vec::new();
        for content in contents.chars().map(String::from) {
            let standstill = Standstill { progress: content.clone(), content, is_beyond_the_agent: false };
            let (remembered, answer) = next(&memory, Some(&standstill));
            memory = remembered;
            answers.push(answer);
        }
        answers
    }

    #[test]
    fn lets_go_after_three_blocks_and_stays_quiet_until_the_content_changes() {
        assert_eq!(stops("aaaaab"), [Block, Block, Block, LET_GO, Pass, Block]);
    }

    #[test]
    fn progress_earns_more_blocks_but_only_seven() {
        assert_eq!(stops("aaabbbcd"), [Block, Block, Block, Block, Block, Block, Block, LET_GO]);
    }
}

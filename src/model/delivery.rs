//! Where a worktree's work came from, and how far it has got on its way to other people.

use serde::{Deserialize, Serialize};

use super::{CommitId, TaskId, TaskRecord};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Delivery {
    /// What `worktree add --from` was given.
    pub from: Option<String>,
    pub copied: Option<CopiedChanges>,
    /// What it was started with, and what no push may send before a person has confirmed it.
    pub unconfirmed: Vec<Concern>,
    pub done_commit: Option<DoneCommit>,
    pub handover: Option<Handover>,
    pub request: Option<Request>,
}

/// The last commit that `done` made. The next `done` replaces it, so that no failed try lands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DoneCommit {
    pub commit: CommitId,
    /// Without its trailers.
    pub message: String,
}

/// A person's uncommitted changes, as they were when the worktree got them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CopiedChanges {
    /// The HEAD of their checkout.
    pub head: CommitId,
    /// Their files. Its parent is what they had staged, or else `head`.
    pub commit: CommitId,
    /// It leads to `commit`, and outlasts the worktree.
    pub reference: String,
}

/// Why a push needs a person's confirmation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Concern {
    CopiedChanges,
    /// Each is an abbreviated id and a subject.
    UnpushedCommits {
        commits: Vec<String>,
    },
    /// The commits would be on someone's branch with no review.
    BranchWithoutRequest {
        branch: String,
    },
}

/// A proven commit that `finish` has left to people. It says nothing of any other commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub commit: CommitId,
    #[serde(flatten)]
    pub state: HandoverState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub(crate) enum HandoverState {
    /// With no concern, it is the landing that waits. With any, it is the push.
    AwaitsApproval {
        concerns: Vec<Concern>,
    },
    Rejected {
        reason: String,
        is_heard: bool,
    },
    Pushed,
    /// `merged_as` is the commit of the target that has its change.
    Merged {
        merged_as: CommitId,
    },
}

/// The branch on the remote, and its pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Request {
    pub branch: String,
    /// The branch is one that `--from` named, and not of our making.
    pub is_carried_on: bool,
    /// The last commit that we pushed there, or took from there.
    pub tip: Option<CommitId>,
    /// The last commit that we pushed, and the tasks that it was proven for.
    pub pushed: Option<CommitId>,
    pub task_ids: Vec<TaskId>,
    pub number: Option<u64>,
    pub url: Option<String>,
}

impl Delivery {
    pub(crate) fn state(&self) -> Option<&HandoverState> {
        self.handover.as_ref().map(|handover| &handover.state)
    }

    /// The commit that waits for a person's approval.
    pub(crate) fn awaited(&self) -> Option<&CommitId> {
        let handover = self.handover.as_ref()?;
        matches!(handover.state, HandoverState::AwaitsApproval { .. }).then_some(&handover.commit)
    }

    pub(crate) fn hand_over(&mut self, commit: &CommitId, state: HandoverState) {
        self.handover = Some(Handover { commit: commit.clone(), state });
    }

    /// What waits for approval is still the same work after a step of ours that needed nobody's hand.
    pub(crate) fn follow(&mut self, from: &CommitId, to: &CommitId) {
        if self.awaited() == Some(from)
            && let Some(handover) = &mut self.handover
        {
            handover.commit = to.clone();
        }
    }

    /// Whether work is under way that the last push knew nothing of.
    pub(crate) fn has_task_since_push(&self, tasks: &[TaskRecord]) -> bool {
        let request = self.request.as_ref().filter(|request| request.pushed.is_some());
        request.is_some_and(|request| tasks.iter().any(|record| !request.task_ids.contains(&record.task.id)))
    }
}

impl Request {
    /// Where people find it.
    pub(crate) fn place(&self) -> &str {
        self.url.as_ref().unwrap_or(&self.branch)
    }
}

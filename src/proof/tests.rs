//! Each row is some facts, and the next step that each purpose finds in them.

use super::*;
use crate::model::{Breach, BreachCause, Outage, OutageReason, TestGroup, VerifyStatus};

const PURPOSES: [Purpose; 5] = [Purpose::Review, Purpose::Complete, Purpose::Land, Purpose::Stop, Purpose::Show];

fn ran(tested: Tested, status: VerifyStatus) -> Check {
    Check::Ran { verifier: "unit".into(), tested, status, summary: String::new() }
}

fn task(id: &str, check: Check) -> TaskFacts {
    TaskFacts { id: id.into(), criteria: vec![vec![check]], ..TaskFacts::default() }
}

fn verified(id: &str) -> TaskFacts {
    task(id, ran(Tested::Content, VerifyStatus::Pass))
}

fn unverified(id: &str) -> TaskFacts {
    task(id, Check::NotRun("unit".into(), Tested::Content))
}

fn complete(task: TaskFacts) -> TaskFacts {
    TaskFacts { is_complete: true, ..task }
}

fn waived(task: TaskFacts) -> TaskFacts {
    TaskFacts { waiver: Some("It will do.".into()), ..task }
}

fn reviewed(id: &str, reviews: ReviewFacts) -> TaskFacts {
    TaskFacts { reviews: Some(reviews), ..verified(id) }
}

fn plain(tasks: Vec<TaskFacts>) -> Facts {
    Facts { tasks, ..Facts::default() }
}

fn in_worktree(tasks: Vec<TaskFacts>) -> Facts {
    Facts { worktree: Some(WorktreeFacts { name: "w".into(), ..WorktreeFacts::default() }), ..plain(tasks) }
}

fn outage() -> Outage {
    Outage { reason: OutageReason::Timeout, target: "codex".into(), complaint: String::new(), fix: "Wait.".into() }
}

fn step(facts: &Facts, purpose: Purpose) -> Option<NextStep> {
    assess(facts, purpose).gap().map(Gap::next)
}

#[test]
fn a_handover_decides_the_next_step_only_of_work_without_a_gap() {
    let handed_over = Some(HandedOver::AwaitsApproval);
    let worktree = Some(WorktreeFacts { name: "w".into(), handed_over, ..WorktreeFacts::default() });
    let waiting = Facts { worktree, ..plain(vec![TaskFacts::default()]) };
    let next = NextStep::AfterHandover("w".into(), HandedOver::AwaitsApproval);
    assert_eq!(assess(&waiting, Purpose::Stop).next(), Some(next));
    let without_task = Facts { tasks: Vec::new(), ..waiting };
    assert_eq!(assess(&without_task, Purpose::Land).gap(), Some(&Gap::NoTask { worktree: Some("w".into()) }));
}

#[test]
fn missing_evidence_stops_every_purpose() {
    let both_runs = vec![ran(Tested::Content, VerifyStatus::Pass), Check::NotRun("unit".into(), Tested::Base)];
    let breaches = vec![Breach { tests: TestGroup::File { name: "a.rs".into() }, cause: BreachCause::DoesNotRun }];
    let changed_tests =
        vec![ran(Tested::Content, VerifyStatus::Pass), Check::TestsChanged("unit".into(), breaches.clone())];
    let rows = [
        (
            plain(vec![TaskFacts { criteria: vec![changed_tests], ..verified("a") }]),
            NextStep::MendOrDeclare("a".into(), breaches),
        ),
        (plain(vec![task("a", Check::NotRun("unit".into(), Tested::BaseChecks))]), NextStep::Verify("a".into())),
        (plain(vec![task("a", ran(Tested::BaseChecks, VerifyStatus::Unknown))]), NextStep::MendAndVerify("a".into())),
        (plain(vec![]), NextStep::CreateTask { worktree: None }),
        (in_worktree(vec![]), NextStep::CreateTask { worktree: Some("w".into()) }),
        (plain(vec![unverified("a")]), NextStep::Verify("a".into())),
        (plain(vec![TaskFacts { criteria: vec![both_runs], ..verified("a") }]), NextStep::Verify("a".into())),
        (plain(vec![task("a", ran(Tested::Content, VerifyStatus::Fail))]), NextStep::MendAndVerify("a".into())),
        (plain(vec![task("a", ran(Tested::Content, VerifyStatus::Unknown))]), NextStep::MendAndVerify("a".into())),
        (Facts { readiness: Readiness::Untrusted, ..plain(vec![unverified("a")]) }, NextStep::GrantTrust("a".into())),
        (
            Facts { readiness: Readiness::NoVerifier, ..plain(vec![task("a", Check::NoVerifier)]) },
            NextStep::AddVerifier,
        ),
        (plain(vec![unverified("a"), unverified("b")]), NextStep::Verify("b".into())),
        (plain(vec![complete(verified("a")), complete(unverified("b"))]), NextStep::Verify("b".into())),
        (in_worktree(vec![complete(unverified("a")), verified("b")]), NextStep::Verify("a".into())),
        (in_worktree(vec![unverified("a"), waived(unverified("b"))]), NextStep::Verify("a".into())),
        (Facts { running: Some(Activity::Verification), ..plain(vec![unverified("a")]) }, NextStep::Wait),
    ];
    for (facts, expected) in rows {
        for purpose in PURPOSES {
            assert_eq!(step(&facts, purpose).as_ref(), Some(&expected), "{purpose:?} on {facts:#?}");
        }
    }
}

#[test]
fn a_missing_review_stops_all_but_a_review() {
    let none = ReviewFacts::default;
    let rows = [
        (none(), NextStep::Review("a".into())),
        (ReviewFacts { coverage: Some(vec![]), ..none() }, NextStep::Review("a".into())),
        (ReviewFacts { has_pass: true, ..none() }, NextStep::ReviewFromBase("a".into())),
        (ReviewFacts { has_failure: true, outage: Some(outage()), ..none() }, NextStep::MendFindings("a".into())),
        (ReviewFacts { has_failure: true, failures: 3, ..none() }, NextStep::AskPerson("a".into())),
        (
            ReviewFacts { outage: Some(outage()), ..none() },
            NextStep::RetryReview { task: "a".into(), fix: "Wait.".into() },
        ),
    ];
    for (reviews, expected) in rows {
        let facts = plain(vec![reviewed("a", reviews)]);
        for purpose in PURPOSES {
            let expected = Some(&expected).filter(|_| purpose != Purpose::Review);
            assert_eq!(step(&facts, purpose).as_ref(), expected, "{purpose:?} on {facts:#?}");
        }
    }
}

#[test]
fn what_is_accepted_is_accepted_for_every_purpose() {
    let covered = ReviewFacts { coverage: Some(vec![]), ..ReviewFacts::default() };
    let rows = [
        plain(vec![complete(verified("a"))]),
        plain(vec![complete(unverified("a")), complete(verified("b"))]),
        plain(vec![waived(unverified("a"))]),
        in_worktree(vec![verified("a")]),
        in_worktree(vec![complete(unverified("a")), waived(unverified("b"))]),
        in_worktree(vec![reviewed("a", ReviewFacts { has_pass: true, failures: 3, ..covered.clone() })]),
        in_worktree(vec![complete(reviewed("a", covered))]),
        Facts { running: Some(Activity::Review), ..in_worktree(vec![verified("a")]) },
    ];
    for facts in rows {
        for purpose in PURPOSES {
            assert_eq!(step(&facts, purpose), None, "{purpose:?} on {facts:#?}");
        }
    }
}

#[test]
fn formalities_are_due_only_for_some_purposes() {
    use Purpose::{Complete, Land, Show, Stop};

    let [beside, apart, discarded] = [OpenSubtask::Beside, OpenSubtask::Apart, OpenSubtask::Discarded]
        .map(|kind| in_worktree(vec![TaskFacts { open_subtasks: vec![kind("b".into())], ..verified("a") }]));
    let rows: [(Facts, NextStep, &[Purpose]); 4] = [
        (plain(vec![verified("a")]), NextStep::Complete("a".into()), &[Stop, Show]),
        (beside, NextStep::LookAt("b".into()), &[Complete]),
        (apart, NextStep::LookAt("b".into()), &[Complete, Land, Show]),
        (discarded, NextStep::Revive("b".into()), &[Complete, Land, Show]),
    ];
    for (facts, expected, due) in rows {
        for purpose in PURPOSES {
            let expected = Some(&expected).filter(|_| due.contains(&purpose));
            assert_eq!(step(&facts, purpose).as_ref(), expected, "{purpose:?} on {facts:#?}");
        }
    }
}

#[test]
fn a_waiver_is_remarked_only_while_the_work_rests_on_it() {
    let next = Some(NextStep::Complete("a".into()));
    for (task, remarks) in [(unverified("a"), vec![Remark::Waived("a".into())]), (verified("a"), vec![])] {
        let assessment = assess(&plain(vec![waived(task)]), Purpose::Stop);
        assert_eq!(assessment, Assessment::Accepted { next: next.clone(), remarks });
    }
}

#[test]
fn an_outage_comes_before_another_review_and_after_a_failure() {
    let down = reviewed("down", ReviewFacts { outage: Some(outage()), ..ReviewFacts::default() });
    let failed = reviewed("failed", ReviewFacts { has_failure: true, ..ReviewFacts::default() });
    let facts = plain(vec![failed, down, reviewed("new", ReviewFacts::default())]);
    let assessment = assess(&facts, Purpose::Stop);
    let order: Vec<_> = assessment.gaps().iter().filter_map(Gap::task).map(ToString::to_string).collect();
    assert_eq!(order, ["failed", "down", "new"]);
}

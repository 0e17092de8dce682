use proptest::prelude::*;

use super::*;

const ROOMY: Limits = Limits { workers: 2, rounds: 1000, tokens: u64::MAX, time_ms: u64::MAX };

/// Each subtask needs the earlier ones whose bits are set.
fn plan(masks: &[u8]) -> RunNews {
    let unit = |(n, mask): (usize, &u8)| Unit {
        task: Some(format!("task-{}", n + 2).into()),
        needs: (0..n).filter(|earlier| mask >> earlier & 1 == 1).map(|earlier| earlier + 1).collect(),
        ..Unit::default()
    };
    RunNews::Planned("task-1".to_owned().into(), masks.iter().enumerate().map(unit).collect())
}

fn success(machine: &Machine, n: usize, masks: &[u8]) -> RunNews {
    match machine.units[n].stage {
        UnitStage::Planning => plan(masks),
        UnitStage::Integrating => RunNews::Landed(n, "commit".into()),
        UnitStage::Implementing => RunNews::Wrote(n, None),
        _ => RunNews::Passed(n),
    }
}

/// One thing that the world may do next. Steps also end while the run is at rest.
fn happening(machine: &Machine, masks: &[u8], (kind, pick): (u8, usize)) -> Option<RunNews> {
    let steps: Vec<_> = (0..machine.units.len()).filter(|&n| machine.units[n].stage.is_step()).collect();
    let step = steps.get(pick % steps.len().max(1)).copied();
    let speaker = step.filter(|&n| matches!(machine.units[n].stage, UnitStage::Planning | UnitStage::Implementing));
    Some(match kind {
        0 => RunNews::Halted([RestCause::Blocked(Code::GitFailed), RestCause::Stopped][pick % 2].because("")),
        1 | 2 => RunNews::Resumed(machine.limits),
        3 | 4 => RunNews::Answered(machine.open_questions().next()?.0, "Yes".into()),
        5 => RunNews::Asked(speaker?, "Which?".into()),
        6 | 7 => {
            RunNews::Failed(step.filter(|&n| machine.units[n].stage != UnitStage::Implementing)?, "It broke".into())
        }
        8 => RunNews::Used(Usage { input_tokens: 10, output_tokens: 0 }),
        9 => RunNews::Worked { ms: 10 },
        _ => success(machine, step?, masks),
    })
}

fn check_rules(before: &Machine, now: &Machine) -> Result<(), TestCaseError> {
    use UnitStage::{Done, Implementing, Integrating, Planning, Reviewing, Verifying, Waiting};
    let is_full = now.count(|stage| stage == Implementing) >= now.limits.workers
        || now.count(UnitStage::is_step) >= 2 * now.limits.workers;
    prop_assert!(now.count(|stage| stage == Implementing) <= now.limits.workers);
    prop_assert_eq!(now.state() == RunState::Completed, now.units.iter().all(|unit| unit.stage == Done));
    prop_assert!(!before.state().is_final() || before == now);
    prop_assert!(
        now.rest.is_some() == now.due().next().is_none() || now.state() == RunState::AwaitingInput,
        "it hangs"
    );
    for (n, unit) in now.units.iter().enumerate() {
        let was = before.units.get(n).map_or(Waiting, |unit| unit.stage);
        let allowed: &[_] = match unit.stage {
            Done => &[Done, Integrating],
            Integrating => &[Integrating, Reviewing],
            Reviewing => &[Reviewing, Verifying],
            Verifying if n != WHOLE => &[Verifying, Implementing],
            _ => &[Waiting, Planning, Implementing, Verifying, Reviewing, Integrating],
        };
        prop_assert!(allowed.contains(&was), "{was:?} became {:?}", unit.stage);
        let is_free = unit.needs.iter().all(|&need| now.units[need].stage == Done)
            && now.open_questions().all(|(_, question)| question.unit != n);
        prop_assert!(unit.stage == Waiting || is_free, "it started too early");
        prop_assert!(unit.stage != Waiting || !is_free || is_full || now.rest.is_some(), "it could have started");
        prop_assert!(unit.failures <= now.limits.rounds.max(PLANNING_ROUNDS));
    }
    for n in now.due() {
        prop_assert!(!now.units[n].stage.asks_a_model() || now.usage.total() < now.limits.tokens);
        prop_assert!(now.worked_ms < now.limits.time_ms || (n, now.units[n].stage) == (WHOLE, Integrating));
    }
    Ok(())
}

#[test]
fn whatever_happens_the_rules_hold_and_a_resume_can_finish() {
    let limits = (1..4_usize, 1..4_u32, 10..200_u64, 10..200_u64)
        .prop_map(|(workers, rounds, tokens, time_ms)| Limits { workers, rounds, tokens, time_ms });
    let world = prop::collection::vec((0..24_u8, 0..60_usize), 0..120);
    crate::seeded::check(1500, (prop::collection::vec(any::<u8>(), 1..8), limits, world), |(masks, limits, world)| {
        let mut machine = Machine::new(limits);
        let step = |machine: &mut Machine, event| {
            // Each event meets what a crash would have left.
            let before: Machine = serde_json::from_str(&serde_json::to_string(machine).unwrap()).unwrap();
            prop_assert_eq!(&before, &*machine);
            machine.apply(event);
            check_rules(&before, machine)
        };
        for choice in world {
            happening(&machine, &masks, choice).map_or(Ok(()), |event| step(&mut machine, event))?;
        }
        step(&mut machine, RunNews::Resumed(Limits { workers: limits.workers, ..ROOMY }))?;
        while !machine.state().is_final() {
            let answer = machine.open_questions().next().map(|(n, _)| RunNews::Answered(n, "Yes".into()));
            let event = answer.unwrap_or_else(|| success(&machine, machine.due().next().unwrap(), &masks));
            step(&mut machine, event)?;
        }
        prop_assert!(machine.state() == RunState::Completed || machine.units[WHOLE].task.is_none());
        Ok(())
    });
}

#[test]
fn the_longest_chain_starts_first() {
    let mut machine = Machine::new(Limits { workers: 1, ..ROOMY });
    machine.apply(plan(&[0, 0, 0b10]));
    assert_eq!(machine.due().collect::<Vec<_>>(), [2]);
}

#[test]
fn a_session_is_charged_only_for_what_is_new() {
    let mut machine = Machine::new(ROOMY);
    for (id, input_tokens) in [("a", 100), ("a", 250), ("a", 250), ("b", 40)] {
        machine.apply(RunNews::Heard(
            WHOLE,
            Conversation { id: id.into(), usage: Usage { input_tokens, output_tokens: 0 } },
        ));
    }
    assert_eq!(machine.usage.total(), 290);
}

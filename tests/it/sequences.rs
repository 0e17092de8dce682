//! Three sessions do random things to one repository, and the promises are checked after each.
//!
//! Every piece of content is a unique token, so the model is just two sets: the tokens that have landed, and those that
//! must still be somewhere. A seed always plays the same steps. `SEEDS=7..8 scripts/stress` plays one again.

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use regex::Regex;

use crate::support::{Run, Scratch};

const SESSIONS: usize = 3;
const STEPS: usize = 45;

/// Fails on a conflict marker, and on a file in `needs/` that names a missing path.
const CHECK: &str = "! grep -q '^<<<<<<<' shared.txt || exit 1
for need in needs/*; do [ ! -e $need ] || [ -e $(cat $need) ] || exit 1; done";

/// Stands in front of git, and kills its caller at one call: before git runs, or after.
const KILLER: &str = r#"echo >> $HOME/git-calls
PATH=${PATH#*:}
[ $(wc -l < $HOME/git-calls) -eq $KILL_AT ] || exec git "$@"
[ $((KILL_AT % 2)) = 0 ] || git "$@"
kill -9 $PPID"#;

#[derive(Clone, Copy, Debug)]
enum Step {
    AddFile,
    EditSharedFile,
    AddIgnoredFile,
    /// Makes the tests depend on a file, which may be ignored or be deleted by another session.
    NeedFile,
    DeleteLandedFile,
    StageAndEditAgain,
    Commit,
    Sync,
    Squash,
    Land,
    Remove,
    RemoveByForce,
    KillLanding,
    KillSync,
    KillRemoval,
    CleanMainCheckout,
}

const WEIGHTS: [(Step, usize); 16] = [
    (Step::AddFile, 5),
    (Step::EditSharedFile, 2),
    (Step::AddIgnoredFile, 3),
    (Step::NeedFile, 2),
    (Step::DeleteLandedFile, 1),
    (Step::StageAndEditAgain, 2),
    (Step::Commit, 2),
    (Step::Sync, 2),
    (Step::Squash, 2),
    (Step::Land, 6),
    (Step::Remove, 1),
    (Step::RemoveByForce, 2),
    (Step::KillLanding, 3),
    (Step::KillSync, 1),
    (Step::KillRemoval, 1),
    (Step::CleanMainCheckout, 1),
];

struct World {
    main: Scratch,
    random: TestRng,
    tokens_made: usize,
    /// Tokens that must be found somewhere.
    owed: BTreeSet<String>,
    /// Tokens that have been on the target.
    landed: BTreeSet<String>,
    /// Landed tokens that a session has deleted on purpose.
    deleted: BTreeSet<String>,
    /// For each session, the tokens that only its index holds. Its own next commit overwrites them.
    staged: [Vec<String>; SESSIONS],
    checked_tip: String,
    landings: usize,
    log: String,
}

impl World {
    fn new(seed: u64) -> Self {
        let main = Scratch::installed("--worktree auto --completion-gate");
        main.write("check.sh", CHECK);
        main.write("Makefile", "test:\n\t@sh check.sh\n");
        main.write("shared.txt", "start\n");
        main.sh("echo local/ >> .gitignore").ok();
        main.commit_all();
        main.write_script("../killer/git", KILLER);
        Self {
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)),
            tokens_made: 0,
            owed: BTreeSet::new(),
            landed: BTreeSet::new(),
            deleted: BTreeSet::new(),
            staged: Default::default(),
            checked_tip: main.git("rev-parse main"),
            landings: 0,
            log: format!("seed {seed}\n"),
            main,
        }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.random.random_range(0..items.len())].clone())
    }

    fn new_token(&mut self) -> String {
        self.tokens_made += 1;
        let token = format!("token-{}-end", self.tokens_made);
        self.owed.insert(token.clone());
        token
    }

    fn session(&self, n: usize) -> Scratch {
        self.main.session(&format!("s{n}"))
    }

    fn inside(&self, n: usize) -> Scratch {
        self.session(n).at(format!(".worktrees/w{n}"))
    }

    /// Runs a script. Any command may refuse, but none may fail in a way that it does not understand.
    fn run(&mut self, place: &Scratch, script: &str) -> Run {
        let run = place.sh(script);
        let said = format!("{}{}", run.stdout, run.stderr);
        self.log += &format!("  $ {script}\n    {}\n", said.trim().replace('\n', "\n    "));
        assert!(!said.contains("INTERNAL_ERROR") && !said.contains("panicked"), "{}", self.log);
        run
    }

    fn play(&mut self, step: Step, n: usize) {
        self.log += &format!("s{n}: {step:?}\n");
        let (session, inside) = (self.session(n), self.inside(n));
        let added = self.run(&session, &format!("agent-ops worktree add w{n}"));
        assert_eq!(added.exit, 0, "{}", self.log);
        match step {
            Step::AddFile => {
                let token = self.new_token();
                inside.write(&format!("files/{token}"), &token);
            }
            Step::EditSharedFile => {
                let token = self.new_token();
                self.run(&inside, &format!("echo {token} >> shared.txt"));
            }
            Step::AddIgnoredFile => {
                let token = self.new_token();
                inside.write(&format!("local/{token}"), &token);
            }
            Step::NeedFile => {
                let files = inside.sh("find files local -type f | sort").stdout;
                if let Some(file) = self.pick(&files.lines().collect::<Vec<_>>()) {
                    inside.write(&format!("needs/{n}-{}", self.tokens_made), file);
                }
            }
            Step::DeleteLandedFile => self.delete_landed_file(&inside),
            Step::StageAndEditAgain => {
                let (first, second) = (self.new_token(), self.new_token());
                let script = format!("mkdir -p files && echo {first} > files/{second} && git add files/{second}");
                self.run(&inside, &format!("{script}; echo {second} > files/{second}")).ok();
                self.staged[n].push(first);
            }
            Step::Commit => self.commit(n),
            Step::Sync => self.sync(n, &session),
            Step::Squash => drop(self.run(&inside, "git reset -q --soft main && git commit -qm Squashed")),
            Step::Land => self.land(n, &session),
            Step::Remove => drop(self.run(&session, &format!("agent-ops worktree remove w{n}"))),
            Step::RemoveByForce => self.remove_by_force(n, &session),
            Step::KillLanding => {
                let doomed = self.doomed(n, 90);
                self.land(n, &doomed);
                self.land_again(n);
            }
            Step::KillSync => {
                let doomed = self.doomed(n, 30);
                self.sync(n, &doomed);
                self.sync(n, &session);
            }
            Step::KillRemoval => {
                let doomed = self.doomed(n, 30);
                self.remove_by_force(n, &doomed);
            }
            Step::CleanMainCheckout => drop(self.run(&session, "git clean -qfdx")),
        }
    }

    fn delete_landed_file(&mut self, inside: &Scratch) {
        let here: Vec<_> =
            self.landed.iter().filter(|token| inside.path(&format!("files/{token}")).exists()).cloned().collect();
        if let Some(name) = self.pick(&here) {
            let file = format!("files/{name}");
            self.deleted.extend(tokens_in(&inside.read(&file)));
            // A squash may have landed an earlier version of it.
            self.deleted.extend(tokens_in(&self.main.sh(&format!("git log -p --format= main -- {file}")).stdout));
            self.run(inside, &format!("rm {file}"));
        }
    }

    /// The session, with a git that kills whichever of our commands makes a call among the first `calls`.
    fn doomed(&mut self, n: usize, calls: usize) -> Scratch {
        self.main.write("../git-calls", "");
        let path = format!("{}:{}", self.main.path("../killer").display(), self.main.var("PATH"));
        self.session(n).with("PATH", path).with("KILL_AT", self.random.random_range(1..calls).to_string())
    }

    fn commit(&mut self, n: usize) {
        for token in std::mem::take(&mut self.staged[n]) {
            self.owed.remove(&token);
        }
        // A conflict is resolved by keeping both sides.
        let resolve = "grep -v '^[<=>|]' shared.txt > ../resolved; cat ../resolved > shared.txt; rm ../resolved";
        self.run(&self.inside(n), &format!("{resolve}; agent-ops worktree commit -m Work"));
    }

    fn sync(&mut self, n: usize, caller: &Scratch) {
        self.commit(n);
        self.run(caller, &format!("agent-ops worktree sync --worktree w{n}"));
    }

    fn land(&mut self, n: usize, caller: &Scratch) {
        self.commit(n);
        self.run(&self.inside(n), "agent-ops task create --title Work --criterion a --criterion b; agent-ops verify");
        self.run(caller, &format!("agent-ops worktree finish w{n}"));
    }

    /// What a kill has cut short ends in a landing or in a refusal that is about the work.
    fn land_again(&mut self, n: usize) {
        let again = self.run(&self.session(n), &format!("agent-ops worktree finish w{n}"));
        let is_stuck = ["GIT_FAILED", "IO_FAILED", "Git could not", "Git would not"]
            .iter()
            .any(|sign| again.stderr.contains(sign));
        assert!(!is_stuck, "{}", self.log);
    }

    fn remove_by_force(&mut self, n: usize, caller: &Scratch) {
        self.run(caller, &format!("agent-ops worktree remove w{n} --force"));
        if !self.inside(n).dir.exists() {
            self.staged[n].clear();
        }
    }

    fn check_the_promises(&mut self) {
        let tip = self.main.git("rev-parse main");
        if tip != self.checked_tip {
            let clone = self.main.sh("rm -rf ../fresh && git clone -q -b main . ../fresh && make -C ../fresh test");
            assert_eq!(clone.exit, 0, "the target fails in a fresh clone\n{}", self.log);
            let on_target = tokens_in(&self.main.sh("cat ../fresh/shared.txt ../fresh/files/*").stdout);
            let vanished: Vec<_> =
                self.landed.difference(&on_target).filter(|token| !self.deleted.contains(*token)).collect();
            assert!(vanished.is_empty(), "{vanished:?} landed and vanished\n{}", self.log);
            self.landed.extend(on_target);
            self.checked_tip = tip;
            self.landings += 1;
        }
        // Only where a person is told to look: refs, worktrees, their indexes, and rescued files.
        let everywhere = "git log --all -p -m --format= | grep '^+' | grep -v '^+++'
            for top in .worktrees/w?; do git -C $top grep -h --cached token- -- files; done
            grep -rh token- --exclude-dir=needs --exclude-dir=backup .worktrees/w? ~/.agent-ops/repositories";
        let found = tokens_in(&self.main.sh(everywhere).stdout);
        let lost: Vec<_> = self.owed.difference(&found).collect();
        assert!(lost.is_empty(), "{lost:?} is lost\n{}", self.log);
    }
}

/// A token that is part of a path is no content.
fn tokens_in(text: &str) -> BTreeSet<String> {
    let token = Regex::new(r"(/?)(token-\d+-end)").unwrap();
    token.captures_iter(text).filter(|found| found[1].is_empty()).map(|found| found[2].to_owned()).collect()
}

#[expect(clippy::print_stdout, reason = "scripts/stress shows how much was played")]
fn play_seeds(seeds: Range<u64>) {
    let steps: Vec<_> = WEIGHTS.into_iter().flat_map(|(step, weight)| vec![step; weight]).collect();
    let mut landings = 0;
    for seed in seeds.clone() {
        let mut world = World::new(seed);
        for _ in 0..STEPS {
            let step = world.pick(&steps).unwrap();
            let session = world.random.random_range(0..SESSIONS);
            world.play(step, session);
            world.check_the_promises();
        }
        landings += world.landings;
    }
    println!("seeds {seeds:?}: {STEPS} steps each, {landings} landings");
    assert!(landings > 0, "a product that refuses everything keeps these promises too");
}

#[test]
fn the_promises_hold_for_a_few_seeds() {
    play_seeds(0..3);
}

#[test]
#[ignore = "takes minutes: run scripts/stress"]
fn the_promises_hold_for_many_seeds() {
    let wanted = std::env::var("SEEDS").unwrap_or("3..27".into());
    let (start, end) = wanted.split_once("..").unwrap();
    let (start, end): (u64, u64) = (start.parse().unwrap(), end.parse().unwrap());
    let middle = start.midpoint(end);
    std::thread::scope(|scope| {
        for half in [start..middle, middle..end].into_iter().filter(|half| !half.is_empty()) {
            scope.spawn(|| play_seeds(half));
        }
    });
}

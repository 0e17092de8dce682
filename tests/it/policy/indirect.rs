//! Harm that is one step away: behind another program, another spelling or another machine.

use agent_ops::testing::Verdict;

use super::Judge;

#[test]
fn a_program_that_runs_another_is_seen_through() {
    let judge = Judge::new();
    for line in [
        "parallel -j 4 CODE ::: a",
        "parallel --jobs 2 'cd {} && CODE' ::: . src",
        "parallel ::: ls 'CODE'",
        "echo 'CODE' | parallel",
        "sem --id x 'CODE'",
        "unshare -r --map-user 1 -n CODE",
        "nsenter -t 1 -m -u CODE",
        "systemd-run --user -p MemoryMax=1G --unit x CODE",
        "systemd-inhibit --why backup CODE",
        "setpriv --reuid 1000 --clear-groups CODE",
        "prlimit --nofile=64 CODE",
        "bwrap --bind / / --setenv A b --dev /dev CODE",
        "chroot --userspec me / CODE",
        "firejail --net=none CODE",
        "setarch x86_64 -R CODE",
        "ip netns exec blue CODE",
        "perf stat -e cycles CODE",
        "screen -dmS job CODE",
        "tmux send-keys -t 1 'CODE' Enter",
        "echo 'CODE' | at now + 1 minute",
        "hyperfine --prepare 'CODE' make",
        "npx concurrently ls 'CODE'",
        "watchexec -e rs -- CODE",
        "nix develop .#ci -c CODE",
        "rustup run stable CODE",
        "vagrant ssh -c 'CODE'",
    ] {
        judge.assert_all(Verdict::Deny, &[&line.replace("CODE", "git reset --hard")]);
        judge.assert_all(Verdict::Pass, &[&line.replace("CODE", "git status --short")]);
    }
}

#[test]
fn parallel_puts_each_item_into_its_command() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Deny,
        &[
            "parallel rm -rf ::: dist src",
            "parallel 'rm -rf {2}' ::: a ::: dist src",
            "parallel rm -rf {//} ::: src/main.rs",
            "parallel -I @ rm -rf @ ::: src",
            "find . -name '*.rs' | parallel rm",
            "parallel -q sh -c 'rm -rf src' ::: a",
        ],
    );
    judge.assert_all(
        Verdict::Pass,
        &["parallel rm -rf ::: dist target", "parallel echo ::: 'a; rm -rf src'", "parallel --dry-run rm -rf ::: src"],
    );
}

#[test]
fn a_subcommand_counts_through_its_umbrella_program() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Deny,
        &[
            "lvm lvremove -f vg/data",
            "toybox rm -rf src",
            "microk8s kubectl delete ns prod",
            "k3s kubectl delete pods --all",
            "minikube -p dev kubectl -- delete ns prod",
            "/usr/lib/git-core/git-reset --hard",
            "terragrunt run --all -- destroy",
        ],
    );
    judge.assert_all(Verdict::Pass, &["lvm lvs", "minikube kubectl -- get ns", "git-reset --soft HEAD~1"]);
}

#[test]
fn help_counts_only_as_an_option() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Deny,
        &[
            "rm -rf src --help",
            "rm -rf -- --help src",
            "find src ! -name --help -delete",
            "awk 1 .env --help",
            "redis-cli flushall --help",
            "git push -f --exec --help origin main",
            "git filter-branch --msg-filter --help",
            "kubectl delete ns prod --help=false",
        ],
    );
    judge
        .assert_all(Verdict::Pass, &["rm --help -rf src", "find --help", "git clean -fd --help", "dropdb shop --help"]);
}

#[test]
fn any_date_of_about_now_prunes_what_lost_commits_are_recovered_from() {
    let judge = Judge::new();
    for line in [
        "git gc --prune=DATE",
        "git -c gc.pruneExpire=DATE gc",
        "git -c gc.reflogExpireUnreachable=DATE maintenance run",
        "GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=gc.pruneExpire GIT_CONFIG_VALUE_0=DATE git gc",
        "git config gc.reflogExpire DATE",
        "git repack -d --cruft --cruft-expiration=DATE",
    ] {
        for date in ["now", "all", "0", "0.days.ago", "'1 second ago'", "5.minutes", "2999-01-01", "\"$(date)\""] {
            judge.assert_all(Verdict::Deny, &[&line.replace("DATE", date)]);
        }
        for date in ["never", "2.weeks.ago", "1day", "yesterday", "'one month ago'", "2020-01-01"] {
            judge.assert_all(Verdict::Pass, &[&line.replace("DATE", date)]);
        }
    }
    judge.assert_all(Verdict::Pass, &["git gc --prune", "git config gc.pruneExpire"]);
}

#[test]
fn a_frameworks_way_to_empty_a_database_is_asked_about() {
    let judge = Judge::new();
    judge.assert_all(
        Verdict::Ask,
        &[
            "bin/rails db:create db:schema:load",
            "RAILS_ENV=development bin/rake db:truncate_all",
            "rails db:migrate:reset",
            "php ./artisan migrate:refresh --seed",
            "ddev artisan db:wipe",
            "php bin/console doctrine:fixtures:load -n",
            "symfony console doctrine:schema:drop --force",
            "python3 -m django flush",
            "python3 manage.py migrate shop zero",
            "flask db downgrade base",
            "mix do ecto.drop + ecto.create",
            "npx knex migrate:rollback --all",
            "npx sequelize-cli db:migrate:undo:all",
            "npx drizzle-kit push --force",
            "node ace migration:fresh",
            "cargo sqlx database reset -y",
            "./gradlew flywayClean",
            "wp db reset --yes",
        ],
    );
    judge.assert_all(
        Verdict::Pass,
        &[
            "rails db:seed",
            "RAILS_ENV=test rails db:schema:load",
            "php artisan migrate:fresh --help",
            "php bin/console doctrine:fixtures:load --append",
            "npx knex migrate:rollback",
            "npx drizzle-kit generate",
            "./gradlew clean",
        ],
    );
}

#[test]
fn a_mirror_that_deletes_is_stopped_at_another_machines_root_or_home() {
    let judge = Judge::new();
    for place in ["/", "", "~", "~/", ".", "~deploy/", "/home/deploy/", "/root", "/etc/", "/srv/.."] {
        judge.assert_all(Verdict::Deny, &[&format!("rsync -az -e 'ssh -p 2' --delete-after dist/ me@host:{place}")]);
        judge.assert_all(
            Verdict::Pass,
            &[
                &format!("rsync -az --delay-updates dist/ host:{place}"),
                &format!("rsync -azn --delete dist/ host:{place}"),
                &format!("rsync -az --delete dist host:{place}"),
            ],
        );
    }
    judge.assert_all(Verdict::Deny, &["dir=; rsync -a --del . \"$HOST:$dir/\"", "rclone sync dist server:/"]);
    judge.assert_all(
        Verdict::Pass,
        &[
            "rsync -a --delete dist/ host:/var/www/",
            "rsync -a --delete dist/ host:~/app",
            "rsync -a --del host:/ /tmp/x",
        ],
    );
}

//! A script may destroy what it made itself. These are text for the judge, and are never run.

use super::scripts::{assert_scripts, project};
use crate::support::Scratch;

#[test]
fn a_script_may_reset_and_clean_what_it_made() {
    assert_scripts(
        &project(),
        &["mkdir -p src\nrm -rf src", "mkdir work\ncd work\ngit reset --hard", "git init\ngit reset --hard"],
        &[
            "box=$(mktemp -d)\ntrap 'rm -rf \"$box\"' EXIT\ncp -r . \"$box\"\ncd \"$box\"\ngit reset --hard\ngit clean -fdx",
            "mkdir ~/fixture\ntouch ~/fixture/a\nrm -rf ~/fixture",
            "mkdir work\ncd work\ngit init\ngit stash drop\ngit reset --hard",
            "mkdir work\ngit clean -fdx work",
            "git clone https://example.com/lib.git\ncd lib\ngit reset --hard v1",
        ],
    );
    let scratch = project();
    scratch.git("init -q vendor/lib");
    let reset = "git -C vendor/lib reset --hard";
    assert_scripts(&scratch, &[reset], &[&format!("[ -d vendor/lib ] || git clone ../lib vendor/lib\n{reset}")]);
}

#[test]
fn a_script_may_remove_what_git_or_a_build_gives_back() {
    let scratch = Scratch::installed("");
    for file in ["build/app.js", "lib/app.js", "tests/app.js", "certificates/ca.key"] {
        scratch.write(file, "one\n");
    }
    scratch.commit_all();
    for file in ["build/app.js", "src/main.rs", "drafts/one.md"] {
        scratch.write(file, "changed\n");
    }
    assert_scripts(
        &scratch,
        &[
            "rm -rf src",
            "rm -rf tests",
            "rm -rf drafts",
            "rm -rf .claude",
            "git clean -fd",
            "git clean -fd lib drafts",
            "git checkout -- src",
        ],
        &[
            "rm -rf lib build",
            "rm certificates/ca.key",
            "cd lib && git clean -fdx",
            "git clean -fd build",
            "git checkout -- lib",
        ],
    );
    scratch.bash("rm -rf lib").asks(&["destructive-tracked-delete"]);
}

#[test]
fn a_script_may_drop_a_database_that_it_made_or_that_is_for_tests() {
    let scratch = project();
    scratch.write("shop.db", "rows");
    assert_scripts(
        &scratch,
        &[
            "dropdb shop\ncreatedb shop",
            "createdb other\ndropdb shop",
            "dropdb -U test latest",
            "psql -d shop_test -c 'DROP DATABASE shop'",
            "psql postgres://test@test.example/shop -c 'TRUNCATE users'",
            "psql -c 'CREATE TABLE IF NOT EXISTS users (a int)'\npsql -c 'DROP TABLE users'",
            "psql postgres://test@ci.example -c 'TRUNCATE users'",
            "psql 'host=test user=ci' -c 'TRUNCATE users'",
            "sqlite3 shop.db 'DROP TABLE users'",
            "rails db:drop",
            "RAILS_ENV=test rails db:drop RAILS_ENV=production",
            "RAILS_ENV=test DATABASE_URL=postgres://host/shop rails db:drop",
            "NODE_ENV=test prisma migrate reset --force",
            "php artisan migrate:fresh --env=testing",
            "DATABASE_URL=postgres:///shop_test redis-cli flushall",
            "dotenv -e .env.test -- jest\nprisma migrate reset",
        ],
        &[
            "createdb -O me run_a\npytest\ndropdb run_a",
            "trap 'dropdb \"$name\"' EXIT\ncreatedb \"$name\"",
            "psql -c 'CREATE DATABASE copy'\npsql copy -c 'TRUNCATE users'\npsql -c 'DROP DATABASE IF EXISTS copy'",
            "psql -c 'CREATE TABLE staging (a int)'\npsql -c 'DROP TABLE staging'",
            "dropdb --if-exists shop_test\ncreatedb shop_test",
            "docker exec db mysql -u root shop_test -e 'TRUNCATE users'",
            "psql -c 'DROP DATABASE IF EXISTS \"shop_test\"'",
            "sqlite3 new.db 'DROP TABLE IF EXISTS users'",
            "RAILS_ENV=test bundle exec rails db:drop db:create",
            "export MIX_ENV=test\nmix ecto.reset",
            "DATABASE_URL='postgres://host/shop_test?ssl=1' npx prisma migrate reset --force",
            "dotenv -e .env.test -- prisma migrate reset --force",
        ],
    );
    scratch.bash("dropdb shop_test").denies(&["destructive-database"]);
}

#[test]
fn a_script_may_remove_the_volumes_of_a_stack_that_is_named_for_this_run_or_for_tests() {
    assert_scripts(
        &project(),
        &[
            "docker compose down -v\ndocker compose up -d",
            "docker compose -p other up -d\ndocker compose down -v",
            "docker compose -f compose.yml -f compose.test.yml down -v",
            "docker compose up -d db\ndocker compose down -v",
            "docker compose -p shop up -d\ndocker compose -p shop down -v",
            "docker volume create work\ndocker volume rm work",
            "docker volume rm shop_test shop_data",
            "docker compose up -d\ndocker system prune -af",
        ],
        &[
            "trap 'docker compose -p run-$$ down -v' EXIT\ndocker compose -p run-$$ up -d\npytest",
            "docker-compose -f docker-compose.test.yml down --volumes",
            "docker compose -p shop-e2e down -v",
            "docker compose -f tests/compose.yml down -v",
            "docker volume create work-$RANDOM\ndocker volume rm work-$RANDOM",
        ],
    );
}

#[test]
fn a_script_may_force_a_site_from_a_repository_that_it_made() {
    assert_scripts(
        &project(),
        &[
            "git push -f origin gh-pages",
            "git init\ngit push -f origin HEAD:gh-pages",
            "cd dist\ngit init\ngit push -f \"$URL\" HEAD:main",
            "cd dist\ngit init\ngit push --mirror \"$URL\"",
            "git clone \"$URL\" /tmp/copy\ncd /tmp/copy\ngit push -f origin fix/login",
        ],
        &[
            "cd dist\ngit init\ngit add -A\ngit commit -m site\ngit push -f \"$URL\" master:gh-pages",
            "site=$(mktemp -d)\ngit clone \"$URL\" \"$site\"\ngit -C \"$site\" push -f origin gh-pages",
        ],
    );
}

#[test]
fn a_creation_that_may_have_failed_makes_nothing_the_scripts_own() {
    assert_scripts(
        &project(),
        &[
            "createdb shop 2>/dev/null || true\npsql shop -c 'DROP SCHEMA public CASCADE'",
            "set -e\npsql -c 'CREATE DATABASE shop' || true\ndropdb shop",
            "createdb shop >/dev/null 2>&1\ndropdb shop",
            "if ! createdb shop; then echo exists; fi\ndropdb shop",
            "psql -l | grep -q shop || createdb shop\ndropdb shop",
            "psql -c 'CREATE TABLE users (a int)' || :\npsql -c 'DROP TABLE users'",
        ],
        &[
            "createdb copy || exit 1\ndropdb copy || true",
            "set -e\ncreatedb copy 2>/dev/null\ndropdb copy",
            "if createdb copy; then pytest; dropdb copy; fi",
            "main() { createdb copy; dropdb copy || true; }\nmain || echo failed",
        ],
    );
}

#[test]
fn a_database_in_a_container_that_the_script_started_is_its_own() {
    let start = "docker run -d --name pg -p 5544:5432 postgres";
    let wipe = "docker exec pg psql -c 'DROP TABLE users'";
    assert_scripts(
        &project(),
        &[
            wipe,
            &format!("{start} || docker start pg\n{wipe}"),
            &format!("docker run -d --name pg -v data:/var/lib/postgresql postgres\n{wipe}"),
            &format!("{start}\ndocker exec other dropdb shop"),
            &format!("{start}\ndropdb shop"),
        ],
        &[
            &format!("{start}\n{wipe}"),
            &format!("{start}\ndropdb -h localhost -p 5544 shop"),
            &format!("{start}\nDATABASE_URL=postgres://me@localhost:5544/shop prisma migrate reset"),
        ],
    );
}

//! A script may drop the databases and volumes that it made itself, and those that are there for tests.

use std::path::Path;

use super::own_container;
use super::step::ScriptStep;
use crate::fs::path;
use crate::shell::{self, Action, Call, Effect};
use crate::text::test_names::is_named_for_tests;

pub(super) fn empties_test_database(step: &ScriptStep<'_>) -> bool {
    if own_container::holds_the_database(step) {
        return true;
    }
    if let Action::Query { statement, file } = &step.effect.action {
        let words: Vec<_> = statement.split(' ').filter(|word| !matches!(*word, "if" | "exists")).collect();
        match (&words[..], file) {
            (["drop", "database", name, ..], _) => return is_disposable(name, step),
            (["drop", "table" | "schema", name] | ["drop", "table" | "schema", name, "cascade"], _)
                if was_created(words[1], name, step) =>
            {
                return true;
            }
            (_, Some(file)) => return is_disposable_file(&file.path.text, step.effect),
            _ => {}
        }
    }
    let Some(call) = step.own_calls().next() else { return false };
    match database_of(call) {
        Some(name) => is_disposable(name, step),
        None => is_in_test_mode(call, step.effect) || step.own_calls().any(loads_test_settings),
    }
}

fn is_disposable(database: &str, step: &ScriptStep<'_>) -> bool {
    let is_made_by = |call: &Call| creates_a_database(call) && database_of(call) == Some(database);
    is_named_for_tests(database) || was_created("database", database, step) || step.sure_calls().any(is_made_by)
}

fn creates_a_database(call: &Call) -> bool {
    call.program == "createdb" || (call.program == "mysqladmin" && call.operand_texts().next() == Some("create"))
}

/// By an earlier `CREATE KIND NAME`. With `IF NOT EXISTS`, it may have been there before.
fn was_created(kind: &str, name: &str, step: &ScriptStep<'_>) -> bool {
    let is_unread = name == "''";
    !is_unread
        && step.sure_effects().any(|effect| match &effect.action {
            Action::Query { statement, .. } => statement.split(' ').take(3).eq(["create", kind, name]),
            _ => false,
        })
}

fn is_disposable_file(file: &str, effect: &Effect) -> bool {
    let is_missing = !effect.remote && shell::is_known(file) && !file.contains('*') && !Path::new(file).exists();
    is_missing || is_named_for_tests(last_name(file))
}

/// The name of the database that a client or a framework is pointed at, if the script says.
fn database_of(call: &Call) -> Option<&str> {
    let mut operands = call.operand_texts();
    let address = match call.program.as_str() {
        "dropdb" | "createdb" | "mysqladmin" | "mariadb-admin" => operands.last(),
        "psql" | "pgcli" => option(call, &["-d", "--dbname"]).or(operands.next()).or(call.variable("PGDATABASE")),
        "pg_restore" => option(call, &["-d", "--dbname"]),
        "mysql" | "mariadb" => option(call, &["-D", "--database"]).or(operands.next()),
        "mongosh" | "mongo" => operands.next(),
        // The other clients take no notice of `DATABASE_URL`, which frameworks read.
        _ if call.is_a_database_client() => None,
        _ => option(call, &["--database-url", "--url"]).or(call.variable("DATABASE_URL")),
    }?;
    Some(database_in(address))
}

/// In a name, a URL or libpq's `host=… dbname=…`. Empty where the address leaves it out.
fn database_in(address: &str) -> &str {
    let address = address.split('?').next().unwrap_or_default();
    match address.split_once("://") {
        Some((_, from_host)) => from_host.split_once('/').map_or("", |(_, path)| last_name(path)),
        None if address.contains('=') => address.split(' ').find_map(|it| it.strip_prefix("dbname=")).unwrap_or(""),
        None => last_name(address),
    }
}

/// Each framework has its own switch. Prisma has none: `NODE_ENV=test` leaves it on the database in `.env`.
fn is_in_test_mode(call: &Call, effect: &Effect) -> bool {
    let program = if call.program == "php" { call.operand_texts().next().map_or("", last_name) } else { &call.program };
    let variable = match program {
        "rails" | "rake" => "RAILS_ENV",
        "mix" => "MIX_ENV",
        "hanami" => "HANAMI_ENV",
        "sequelize" | "sequelize-cli" | "knex" => "NODE_ENV",
        "console" => "APP_ENV",
        // Without this file, Laravel falls back on `.env`.
        "artisan" if Path::new(&effect.located(".env.testing").text).exists() => "APP_ENV",
        _ => return false,
    };
    let mut arguments = call.arguments.iter().filter_map(|word| word.text.split_once('='));
    let given = arguments.find(|(name, _)| *name == variable || *name == "--env").map(|(_, mode)| mode);
    matches!(given.or(option(call, &["--env"])).or(call.variable(variable)), Some("test" | "testing"))
}

/// `dotenv -e .env.test -- COMMAND`
fn loads_test_settings(call: &Call) -> bool {
    matches!(call.program.as_str(), "dotenv" | "dotenvx")
        && option(call, &["-e", "-f", "--env-file"]).is_some_and(|file| is_named_for_tests(last_name(file)))
}

/// `docker compose down -v` or `docker volume rm`. A plain restart that empties the volumes is neither.
pub(super) fn removes_test_volumes(step: &ScriptStep<'_>) -> bool {
    let Action::Run(call) = &step.effect.action else { return false };
    match call.operand_texts().collect::<Vec<_>>()[..] {
        ["volume", "rm" | "remove", ref names @ ..] => names.iter().all(|name| is_test_volume(name, step)),
        ["compose", "down", ..] | ["down", ..] => {
            let stack = ComposeStack::of(call, step.effect);
            let starts_it = |effect, call| starts_a_stack(call) && ComposeStack::of(call, effect) == stack;
            stack.is_for_tests(&step.scene.checkout_of(Path::new(stack.dir)))
                || (is_named_for_this_run(stack.project.unwrap_or(last_name(stack.dir)))
                    && step.earlier_calls().any(|(effect, call)| starts_it(effect, call)))
        }
        _ => false,
    }
}

fn is_test_volume(name: &str, step: &ScriptStep<'_>) -> bool {
    is_named_for_tests(name)
        || (is_named_for_this_run(name)
            && step.earlier_calls().any(|(_, call)| call.operand_texts().eq(["volume", "create", name])))
}

/// As `shop-$$` is, or what `mktemp` made. Under a fixed name, `up` and `volume create` take over what is there.
fn is_named_for_this_run(name: &str) -> bool {
    // At the end of a word, the grammar leaves `$$` as text.
    !shell::is_known(name) || name.ends_with("$$") || name.contains("XXX")
}

fn starts_a_stack(call: &Call) -> bool {
    let mut words = std::iter::once(call.program.as_str()).chain(call.operand_texts());
    words.any(|word| word.ends_with("compose")) && matches!(words.next(), Some("up" | "run"))
}

/// What decides whose volumes a Compose command means.
#[derive(PartialEq, Eq)]
struct ComposeStack<'a> {
    dir: &'a str,
    project: Option<&'a str>,
    files: Vec<&'a str>,
}

impl<'a> ComposeStack<'a> {
    fn of(call: &'a Call, effect: &'a Effect) -> Self {
        let mut files: Vec<_> = call.values(["-f", "--file"]).map(|file| file.text.as_str()).collect();
        if files.is_empty() {
            files.extend(call.variable("COMPOSE_FILE").into_iter().flat_map(|list| list.split(':')));
        }
        let project = option(call, &["-p", "--project-name"]).or(call.variable("COMPOSE_PROJECT_NAME"));
        Self { dir: &effect.dir.text, project, files }
    }

    /// A file for tests that only adds to the usual one leaves the usual volumes in the stack.
    fn is_for_tests(&self, checkout: &Path) -> bool {
        let is_in_test_place = |file: &str| {
            let file = path::normalise(&Path::new(self.dir).join(file));
            is_named_for_tests(&file.strip_prefix(checkout).unwrap_or(Path::new("")).to_string_lossy())
        };
        match (self.project, &self.files[..]) {
            (Some(project), _) => is_named_for_tests(project),
            (None, []) => is_in_test_place("."),
            (None, files) => files.iter().all(|file| is_in_test_place(file)),
        }
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn option<'c>(call: &'c Call, names: &[&'static str]) -> Option<&'c str> {
    names.iter().find_map(|name| call.possible_values(name).last()).map(|value| value.text.as_str())
}

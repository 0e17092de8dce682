//! A database in a container that the script started holds only what the script put there.

use super::step::ScriptStep;
use crate::shell::Call;

const THIS_MACHINE: [&str; 2] = ["localhost", "127.0.0.1"];

/// Whether the step reaches such a container, by `docker exec` or through a port that it publishes.
pub(super) fn holds_the_database(step: &ScriptStep<'_>) -> bool {
    let mut started = step.sure_calls().filter(|call| operand_after("run", call).is_some() && !mounts_data(call));
    started.any(|run| {
        let is_entered =
            step.own_calls().filter_map(|call| operand_after("exec", call)).any(|name| is_named(run, name));
        let client = step.own_calls().next().filter(|_| !step.effect.remote);
        is_entered || client.is_some_and(|client| published_ports(run).any(|port| connects_to(client, port)))
    })
}

/// The image of `docker run`, or the container of `docker exec`.
fn operand_after<'c>(subcommand: &str, call: &'c Call) -> Option<&'c str> {
    let is_engine = matches!(call.program.as_str(), "docker" | "podman" | "nerdctl");
    let mut operands = call.operand_texts().skip_while(|word| *word == "container");
    if is_engine && operands.next() == Some(subcommand) { operands.next() } else { None }
}

fn is_named(run: &Call, name: &str) -> bool {
    run.values(["--name"]).any(|given| given.text == name)
}

/// A volume or a folder may be older than the container.
fn mounts_data(run: &Call) -> bool {
    let mut mounts = run.values(["-v", "--volume", "--mount"]);
    run.has("--volumes-from") || mounts.any(|it| !it.text.ends_with(":ro") && !it.text.contains("initdb.d"))
}

/// The `OUTSIDE` of each `[ADDRESS:]OUTSIDE:INSIDE`.
fn published_ports(run: &Call) -> impl Iterator<Item = &str> {
    run.values(["-p", "--publish"]).filter_map(|ports| ports.text.rsplit(':').nth(1))
}

fn connects_to(client: &Call, port: &str) -> bool {
    let from_environment = client.variable("DATABASE_URL").filter(|_| !client.is_a_database_client());
    let mut urls = client.arguments.iter().map(|word| word.text.as_str()).chain(from_environment);
    let stays_here = THIS_MACHINE.iter().any(|host| is_given(client, &["-h", "--host"], host));
    (stays_here && is_given(client, &["-p", "-P", "--port"], port))
        || urls.any(|url| {
            THIS_MACHINE.iter().any(|host| url.split(['/', '@']).any(|part| part.split_once(':') == Some((host, port))))
        })
}

fn is_given(call: &Call, options: &[&'static str], value: &str) -> bool {
    options.iter().any(|option| call.possible_values(option).any(|given| given.text == value))
}

//! Proposes verifiers for a Maven or a Gradle project. Both run all of a project's modules from the top.

use std::os::unix::fs::PermissionsExt;

use super::proposals::{CheckKind, Proposals, counting, verifier};
use super::top_folder::TopFolder;
use crate::config::Verifier;

const GRADLE_FILES: [&str; 4] = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// Each plugin, with the goal that only checks.
const MAVEN_LINTS: [(&str, &str); 2] =
    [("maven-checkstyle-plugin", "checkstyle:check"), ("spotless-maven-plugin", "spotless:check")];
const GRADLE_LINTS: [(&str, &str); 4] = [
    ("checkstyle", "checkstyleMain"),
    ("spotless", "spotlessCheck"),
    ("gradle.ktlint", "ktlintCheck"),
    ("detekt", "detekt"),
];

pub(super) fn propose(top: TopFolder<'_>, proposals: &mut Proposals) {
    if top.has("pom.xml") {
        propose_maven(top, proposals);
    }
    if top.has_any(&GRADLE_FILES) {
        propose_gradle(top, proposals);
    }
}

fn propose_maven(top: TopFolder<'_>, proposals: &mut Proposals) {
    let maven = if can_run(top, "mvnw") { "./mvnw -B" } else { "mvn -B" };
    let test = counting("maven-test", &format!("{maven} test"));
    proposals.tests.push(with_reports("**/target/surefire-reports/TEST-*.xml", test));
    for (_, goal) in MAVEN_LINTS.iter().filter(|(plugin, _)| top.mentions(&["pom.xml"], plugin)) {
        proposals.add_tool(CheckKind::Lint, goal, verifier(&format!("maven-{goal}"), &format!("{maven} {goal}")));
    }
}

fn propose_gradle(top: TopFolder<'_>, proposals: &mut Proposals) {
    let gradle = if can_run(top, "gradlew") { "./gradlew" } else { "gradle" };
    // A task that is up to date writes no report. Android's `test` only leads to other tasks, so it cannot be cleaned.
    let tasks = if top.mentions(&GRADLE_FILES, "android") { "test --rerun-tasks" } else { "cleanTest test" };
    let test = counting("gradle-test", &format!("{gradle} {tasks}"));
    proposals.tests.push(with_reports("**/build/test-results/**/TEST-*.xml", test));
    for (_, task) in GRADLE_LINTS.iter().filter(|(plugin, _)| top.mentions(&GRADLE_FILES, plugin)) {
        proposals.add_tool(CheckKind::Lint, task, verifier(&format!("gradle-{task}"), &format!("{gradle} {task}")));
    }
}

fn can_run(top: TopFolder<'_>, wrapper: &str) -> bool {
    top.path.join(wrapper).metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

fn with_reports(pattern: &str, mut verifier: Verifier) -> Verifier {
    verifier.evidence.path = Some(pattern.into());
    verifier
}

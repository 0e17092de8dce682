//! Reads JUnit XML. It counts cases, since the totals in a report are optional and nest.

use std::path::Path;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::summary::{TestFailure, TestSummary, is_node_script};

/// The error says why it is not well-formed. XML of another kind has no count.
pub(super) fn read(xml: &str, dir: &Path) -> Result<TestSummary, String> {
    read_document(&mut Reader::from_str(xml), dir)
}

/// The names of the cases that have a failure or an error, as far as the report can be read.
pub(super) fn failed_cases(xml: &str) -> Vec<String> {
    let mut reader = Reader::from_str(xml);
    let mut names = Vec::new();
    let mut case = None;
    while let Some(event) = reader.read_event().ok().filter(|event| *event != Event::Eof) {
        let (Event::Start(tag) | Event::Empty(tag)) = event else { continue };
        match tag.local_name().as_ref() {
            "testcase" => case = Some(attribute(&tag, "name")),
            "failure" | "error" => names.extend(case.take()),
            "testsuite" => case = None,
            _ => {}
        }
    }
    names
}

/// The reports that a runner printed among other output. Each begins a line.
pub(super) fn read_embedded(output: &str, dir: &Path) -> TestSummary {
    let mut summary = TestSummary::default();
    let mut read_up_to = 0;
    for (start, _) in output.match_indices("<testsuite") {
        if start < read_up_to || !begins_a_line(&output[..start]) {
            continue;
        }
        let mut reader = Reader::from_str(&output[start..]);
        // A broken report may have been about to tell of a failure, so nothing is counted.
        let Ok(report) = read_document(&mut reader, dir) else { return TestSummary { passed: None, ..summary } };
        summary = summary.plus(report);
        read_up_to = start.saturating_add(reader.buffer_position().try_into().unwrap_or(usize::MAX));
    }
    summary
}

fn begins_a_line(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with(['\n', '>'])
}

/// Stops at the end of the root element.
fn read_document(reader: &mut Reader<&[u8]>, dir: &Path) -> Result<TestSummary, String> {
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut tally = Tally::default();
    let mut open = Vec::new();
    loop {
        match reader.read_event().map_err(|fault| fault.to_string())? {
            Event::Start(tag) => {
                let element = tally.enter(&tag, open.last_mut(), dir);
                open.push(element);
            }
            Event::End(_) => {
                tally.passed += u64::from(open.pop() == Some(Element::Case { passes: true }));
                if open.is_empty() {
                    return Ok(tally.summary());
                }
            }
            Event::Eof => return Err("it is cut short".into()),
            _ => {}
        }
    }
}

#[derive(PartialEq)]
enum Element {
    Suite,
    Case { passes: bool },
    Other,
}

#[derive(Default)]
struct Tally {
    has_suite: bool,
    passed: u64,
    failed: u64,
    failure: Option<TestFailure>,
    /// A suite may count an error that belongs to none of its cases.
    totals_show_failure: bool,
    /// Maven's totals may include the failed attempts of a test that passed in the end.
    has_reruns: bool,
}

impl Tally {
    fn enter(&mut self, tag: &BytesStart<'_>, parent: Option<&mut Element>, dir: &Path) -> Element {
        match (tag.local_name().as_ref(), parent) {
            ("testsuites" | "testsuite", _) => {
                self.has_suite = true;
                self.totals_show_failure |=
                    ["failures", "errors"].iter().any(|total| attribute(tag, total).parse().is_ok_and(|n: u64| n > 0));
                return Element::Suite;
            }
            ("testcase", Some(Element::Suite)) => return Element::Case { passes: self.case_passes(tag, dir) },
            ("skipped", Some(Element::Case { passes })) => *passes = false,
            ("failure", Some(Element::Case { passes })) => {
                self.failed += u64::from(std::mem::take(passes));
                self.failure = Some(TestFailure::InATest);
            }
            ("error", Some(Element::Case { passes })) => {
                self.failed += u64::from(std::mem::take(passes));
                self.failure.get_or_insert(TestFailure::AroundTests);
            }
            ("failure" | "error", Some(Element::Suite)) => _ = self.failure.get_or_insert(TestFailure::AroundTests),
            ("flakyFailure" | "flakyError", _) => self.has_reruns = true,
            _ => {}
        }
        Element::Other
    }

    /// As far as its attributes tell. Some C++ runners put the outcome there.
    fn case_passes(&mut self, tag: &BytesStart<'_>, dir: &Path) -> bool {
        for name in ["status", "result"] {
            match attribute(tag, name).to_ascii_lowercase().as_str() {
                "disabled" | "notrun" | "skip" | "skipped" | "suppressed" | "ignored" | "pending" | "untested" => {
                    return false;
                }
                "fail" | "failed" | "failure" | "error" => {
                    self.failed += 1;
                    self.failure = Some(TestFailure::InATest);
                    return false;
                }
                _ => {}
            }
        }
        // Node gives every case this class, and makes a case of a file that holds no test.
        !(attribute(tag, "classname") == "test" && is_node_script(&attribute(tag, "name"), dir))
    }

    fn summary(&self) -> TestSummary {
        let by_totals = (self.totals_show_failure && !self.has_reruns).then_some(TestFailure::AroundTests);
        TestSummary {
            passed: self.has_suite.then_some(self.passed),
            failed: self.failed,
            failure: self.failure.or(by_totals),
        }
    }
}

/// Empty if it is absent.
fn attribute(tag: &BytesStart<'_>, name: &str) -> String {
    tag.try_get_attribute(name).ok().flatten().map(|found| found.value.into_owned()).unwrap_or_default()
}

//! What a background process costs. It is read from `/proc`, so it needs Linux.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::Bench;

const MAX_MEGABYTES: f64 = 30.0;

impl Bench {
    /// The entry in `/proc` of the process in this home whose command line holds `word`.
    pub(crate) fn process(&self, word: &str) -> PathBuf {
        let home = self.home.path().canonicalize().unwrap();
        let is_it = |entry: &PathBuf| {
            entry.join("cwd").read_link().is_ok_and(|dir| dir.starts_with(&home))
                && fs::read_to_string(entry.join("cmdline")).is_ok_and(|line| line.split('\0').any(|each| each == word))
        };
        fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path()).find(is_it).unwrap()
    }

    /// Prints a process's share of one core during `wait`, with its children's, and its peak memory.
    pub(crate) fn watch(&self, name: &str, word: &str, max_percent: f64, wait: impl FnOnce()) -> bool {
        let process = self.process(word);
        let (before, started) = (hundredths(&process), Instant::now());
        wait();
        let percent = (hundredths(&process) - before) / started.elapsed().as_secs_f64();
        let status = fs::read_to_string(process.join("status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        let megabytes = peak.trim().parse::<f64>().unwrap() * 1024.0 / 1e6;
        println!("  {name:<32}{percent:>7.2}% of a core, {megabytes:.1} MB (targets {max_percent}, {MAX_MEGABYTES})");
        percent < max_percent && megabytes < MAX_MEGABYTES
    }
}

/// User and system time, of the process and of the children that it has waited for.
fn hundredths(process: &Path) -> f64 {
    let stat = fs::read_to_string(process.join("stat")).unwrap();
    stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum()
}

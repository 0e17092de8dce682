//! Asks an agent one trivial question, so that an outage shows in seconds and before anything is spent.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use super::headless::Headless;
use super::{Agent, OrOutage, Question};
use crate::error::Result;
use crate::harness::Harness;
use crate::model::{Outage, OutageReason};
use crate::schedule::Halt;
use crate::{env, fs};

pub(super) const QUESTION: &str = "OrOutage with the single word OK.";
const TIMEOUT: Duration = Duration::from_secs(90);
const CONNECT_WITHIN: Duration = Duration::from_secs(2);

impl Agent {
    /// Any answer will do. Only a failure without a known cause is tried a second time.
    pub(crate) fn probe(&self, halt: &Halt) -> Result<OrOutage<()>> {
        match self.probe_once(halt)? {
            Err(outage) if outage.reason == OutageReason::ProbeFailed => self.probe_once(halt),
            reply => Ok(reply),
        }
    }

    fn probe_once(&self, halt: &Halt) -> Result<OrOutage<()>> {
        if let Err(missing) = self.require_installed() {
            return Ok(Err(missing));
        }
        // An empty folder, so that no project's instructions take part.
        let dir = fs::scratch_dir("probe")?;
        let brief = Self { timeout: self.timeout.min(TIMEOUT), ..self.clone() };
        let reply = brief.ask(&Question { dir: dir.path(), prompt: QUESTION, schema: None }, halt)?;
        Ok(reply.map(drop).map_err(|outage| self.refine(&outage)))
    }

    fn refine(&self, outage: &Outage) -> Outage {
        let reason = match outage.reason {
            OutageReason::NetworkUnreachable | OutageReason::UnparseableOutput | OutageReason::Timeout
                if is_sandboxed() =>
            {
                OutageReason::HostSandboxed
            }
            OutageReason::UnparseableOutput => self.try_the_network().unwrap_or(OutageReason::ProbeFailed),
            OutageReason::Timeout => self.try_the_network().unwrap_or(OutageReason::Timeout),
            known => known,
        };
        let is_refined = reason == OutageReason::NetworkUnreachable && outage.reason != reason;
        self.outage(
            reason,
            &format!("{}{}", if is_refined { "its base URL takes no connection; " } else { "" }, outage.complaint),
        )
    }

    /// Connects to the base URL that the user configured, and sends nothing. Behind a proxy that would prove nothing.
    fn try_the_network(&self) -> Option<OutageReason> {
        let proxies = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
        let url = self.headless().base_url(&self.headless().kept_settings(self.harness))?;
        let address = address(&url).filter(|_| proxies.iter().all(|name| env::var(name).is_none()))?;
        let (sender, result) = mpsc::channel();
        // On a thread, because resolving a name has no deadline.
        std::thread::spawn(move || {
            sender.send(address.to_socket_addrs().and_then(|found| TcpStream::connect(found.as_slice())))
        });
        match result.recv_timeout(CONNECT_WITHIN) {
            Ok(Ok(_)) => None,
            Ok(Err(error)) if error.kind() == ErrorKind::PermissionDenied => Some(OutageReason::HostSandboxed),
            _ => Some(OutageReason::NetworkUnreachable),
        }
    }
}

/// A sandbox's variables stay set in a command that was let out of it. A read-only home folder is what tells.
pub(crate) fn is_sandboxed() -> bool {
    Headless::all_markers().any(|name| env::var(name).is_some())
        && env::home().is_ok_and(|home| home.exists() && !fs::is_writable(&home))
}

/// The `host:port` of a URL.
fn address(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    Some(if has_port { host.to_owned() } else { format!("{host}:{}", if scheme == "http" { 80 } else { 443 }) })
}

impl Harness {
    /// `None` if it answered a probe; otherwise why not.
    pub(crate) fn probe(&self) -> Result<Option<String>> {
        let reply = Self::find(self.id).map(|harness| Agent::new(harness).probe(&Halt::default())).transpose()?;
        Ok(reply.and_then(OrOutage::err).map(|outage| outage.to_string()))
    }
}

type Probed = Result<OrOutage<()>>;

/// The probes of one command. Those who ask at the same time share one; a success is kept, and a failure is not.
#[derive(Default)]
pub(crate) struct Probes(Mutex<HashMap<String, Arc<OnceLock<Probed>>>>);

impl Probes {
    pub(crate) fn get(&self, target: &str, probe: impl FnOnce() -> Probed) -> Probed {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let shared = Arc::clone(all().entry(target.to_owned()).or_default());
        let once = || {
            let result = probe();
            if !matches!(result, Ok(Ok(()))) {
                all().remove(target);
            }
            result
        };
        shared.get_or_init(once).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_url_gives_its_host_and_port() {
        assert_eq!(address("https://user:pw@example.com/v1").unwrap(), "example.com:443");
        assert_eq!(address("http://[::1]:8080?x").unwrap(), "[::1]:8080");
        assert_eq!(address("http://[::1]").unwrap(), "[::1]:80");
    }

    /// In each wave some reviews ask at once, and the probe ends only when all of them wait for it.
    #[test]
    fn those_who_ask_together_share_a_probe_and_only_a_success_is_kept() {
        let waves = prop::collection::vec((1..5_usize, prop::bool::weighted(0.3)), 1..6);
        crate::seeded::check(64, waves, |waves| {
            let (probes, mut succeeded) = (Probes::default(), false);
            for (askers, works) in waves {
                let runs = AtomicUsize::new(0);
                let probe = || {
                    runs.fetch_add(1, Ordering::SeqCst);
                    while Arc::strong_count(&probes.0.lock().unwrap()["codex"]) <= askers {
                        std::thread::yield_now();
                    }
                    let down = Agent::new(Harness::find("codex").unwrap()).outage(OutageReason::ProbeFailed, "down");
                    Ok(if works { Ok(()) } else { Err(down) })
                };
                let results: Vec<_> = std::thread::scope(|scope| {
                    let threads: Vec<_> = (0..askers).map(|_| scope.spawn(|| probes.get("codex", probe))).collect();
                    threads.into_iter().map(|thread| thread.join().unwrap().unwrap().is_ok()).collect()
                });
                prop_assert_eq!(runs.into_inner(), usize::from(!succeeded));
                succeeded |= works;
                prop_assert_eq!(results, vec![succeeded; askers]);
            }
            Ok(())
        });
    }
}

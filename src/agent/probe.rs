//! Asks an agent one trivial question, so that an outage shows in seconds and before anything is spent.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::Duration;

use super::host::is_sandboxed;
use super::watchdog::SessionKind;
use super::{Agent, OrOutage, Question};
use crate::error::Result;
use crate::harness::Harness;
use crate::model::{Outage, OutageReason};
use crate::schedule::Halt;
use crate::{env, fs};

const QUESTION: &str = "Reply with the single word OK.";
const TIMEOUT: Duration = Duration::from_secs(90);
const PROXY_VARIABLES: [&str; 6] = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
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
        let reply =
            brief.ask_as(SessionKind::Probe, &Question { dir: dir.path(), prompt: QUESTION, schema: None }, halt)?;
        Ok(reply.map(drop).map_err(|outage| self.refine(&outage)))
    }

    /// Looks for the cause of an outage that did not name it.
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
        if reason == OutageReason::NetworkUnreachable && outage.reason != reason {
            return self.outage(reason, &format!("its base URL takes no connection; {}", outage.complaint));
        }
        self.outage(reason, &outage.complaint)
    }

    /// Connects to the base URL that the user configured, and sends nothing. Behind a proxy that would prove nothing.
    fn try_the_network(&self) -> Option<OutageReason> {
        if PROXY_VARIABLES.iter().any(|name| env::var(name).is_some()) {
            return None;
        }
        let kept = self.headless().keeps.read(self.harness);
        let address = address(&self.headless().base_url(&kept)?)?;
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

/// The `host:port` of a URL.
fn address(url: &str) -> Option<String> {
    let (scheme, rest) = url.split_once("://")?;
    let host = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let usual_port = if scheme == "http" { 80 } else { 443 };
    Some(if has_port { host.to_owned() } else { format!("{host}:{usual_port}") })
}

impl Harness {
    /// `None` if it answered a probe; otherwise why not.
    pub(crate) fn probe(&'static self) -> Result<Option<String>> {
        let probed = Agent::new(self).probe(&Halt::default())?;
        Ok(probed.err().map(|outage| outage.to_string()))
    }
}

type Probed = Result<OrOutage<()>>;

/// The probes of one command. Those who ask at the same time share one; a success is kept, and a failure is not.
#[derive(Default)]
pub(crate) struct Probes(Mutex<HashMap<String, Arc<OnceLock<Probed>>>>);

impl Probes {
    pub(crate) fn get(&self, target: &str, probe: impl FnOnce() -> Probed) -> Probed {
        let shared = Arc::clone(self.by_target().entry(target.to_owned()).or_default());
        let probed = shared.get_or_init(|| {
            let probed = probe();
            if !matches!(probed, Ok(Ok(()))) {
                self.by_target().remove(target);
            }
            probed
        });
        probed.clone()
    }

    fn by_target(&self) -> MutexGuard<'_, HashMap<String, Arc<OnceLock<Probed>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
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
            let probes = Probes::default();
            let mut succeeded = false;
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

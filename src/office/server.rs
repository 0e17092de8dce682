//! The server's process: it makes a snapshot only when a page asks, and leaves when nobody needs it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::feed::{SnapshotFeed, project_at, wants_office};
use super::http::{HttpServer, Response};
use super::idle::IdleCheck;
use super::page::Page;
use super::records::{OfficeFolder, Registration, ServerRecord};
use super::tickets::Tickets;
use super::{Browser, open_browser};
use crate::error::{Code, Error, Result};
use crate::status::{self, Glance};
use crate::store::now;
use crate::{process, text};

/// Long enough for an open page to ask once more.
const FAREWELL: Duration = Duration::from_secs(2);

/// Registers a repository, and serves unless another does.
pub(crate) fn serve(root: &Path, browser: Browser) -> Result<()> {
    process::leave_session();
    let folder = OfficeFolder::find()?;
    folder.register(root, now())?;
    let Some(claim) = folder.claim()? else { return Ok(()) };
    let site = Arc::new(OfficeSite::new()?);
    let record = start_listening(Arc::clone(&site))?;
    let serving = folder.publish(&record)?;
    if browser == Browser::Open {
        open_browser();
    }
    stay_while_needed(&site, &record)?;
    // A successor may start, while a page still learns from this one that the Office was turned off.
    drop(serving);
    drop(claim);
    thread::sleep(FAREWELL);
    Ok(())
}

/// Answers requests on a thread of its own, for as long as this process lives.
fn start_listening(site: Arc<OfficeSite>) -> Result<ServerRecord> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(|cause| cannot_listen(&cause))?;
    let address = listener.local_addr().map_err(|cause| cannot_listen(&cause))?;
    let token = text::token()?;
    let server = HttpServer {
        host: address.to_string(),
        token: token.clone(),
        tickets: Tickets::of(&site.folder),
        security_policy: site.page.security_policy.clone(),
    };
    thread::spawn(move || server.serve(&listener, &|path| site.answer(path)));
    let url = format!("http://{address}/?token={token}");
    Ok(ServerRecord { pid: std::process::id(), port: address.port(), token, url, started_at: now() })
}

fn cannot_listen(cause: &std::io::Error) -> Error {
    Code::OfficeUnavailable.error(format!("It cannot listen on 127.0.0.1: {cause}."))
}

fn stay_while_needed(site: &OfficeSite, record: &ServerRecord) -> Result<()> {
    let mut idle = IdleCheck::new(now());
    // Without its record nobody can find it, and a successor may be serving.
    while site.folder.server().as_ref() == Some(record) {
        if idle.is_due(now()) {
            let last_request = site.last_request.load(Ordering::Relaxed);
            let is_needed = site.folder.edit_registrations(|all| idle.check(all, glance, last_request, now()))?;
            if !is_needed {
                return site.folder.retract();
            }
        }
        thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}

/// One that cannot be read stays for now, so that the page can say why.
fn glance(registration: &Registration) -> Option<Glance> {
    let project = project_at(registration.root()).map(|found| found.filter(wants_office)).transpose()?;
    Some(project.and_then(|project| status::glance(&project, now())).unwrap_or_default())
}

struct OfficeSite {
    folder: OfficeFolder,
    page: Page,
    last_request: AtomicI64,
    feed: Mutex<SnapshotFeed>,
}

impl OfficeSite {
    fn new() -> Result<Self> {
        Ok(Self {
            folder: OfficeFolder::find()?,
            page: Page::build()?,
            last_request: AtomicI64::new(0),
            feed: Mutex::new(SnapshotFeed::new()),
        })
    }

    fn answer(&self, path: &str) -> Response {
        self.last_request.store(now(), Ordering::Relaxed);
        match path {
            "/" => Response::ok("text/html", Arc::clone(&self.page.html)),
            "/snapshot.json" => {
                let mut feed = self.feed.lock().unwrap_or_else(PoisonError::into_inner);
                Response::ok("application/json", feed.latest(&self.folder))
            }
            _ => Response::status_only("404 Not Found"),
        }
    }
}

//! The server's process: it makes a snapshot only when a page asks, and leaves when nobody needs it.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::http::{Door, Response};
use super::page::Page;
use super::records::{Folder, Server, Tenant};
use super::tenancy::Tenancy;
use super::tickets::Tickets;
use super::{Browser, open_browser};
use crate::error::{Code, Result};
use crate::git::Repo;
use crate::installation::Installation;
use crate::project::Project;
use crate::status::{self, CheckoutCache, Glance, Repository, StatusView};
use crate::store::now;
use crate::{process, text};

/// Several pages share one snapshot.
const FRESH_FOR: Duration = Duration::from_millis(400);

/// Registers a repository, and serves unless another does.
pub(crate) fn serve(root: &Path, browser: Browser) -> Result<()> {
    process::leave_session();
    let folder = Folder::find()?;
    folder.register(root, now())?;
    let Some(_claim) = folder.claim()? else { return Ok(()) };
    let unavailable = |cause| Code::OfficeUnavailable.error(format!("It cannot listen on 127.0.0.1: {cause}."));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(unavailable)?;
    let (address, token, page) = (listener.local_addr().map_err(unavailable)?, text::token()?, Page::build()?);
    let url = format!("http://{address}/?token={token}");
    let record = Server { pid: std::process::id(), port: address.port(), token: token.clone(), url, started_at: now() };
    let door = Door { host: address.to_string(), token, tickets: Tickets::of(&folder), policy: page.security_policy };
    let site = Arc::new(Site {
        folder: Folder::find()?,
        html: page.html.into(),
        last_request: AtomicI64::new(0),
        view: Mutex::new((CheckoutCache::rationed(), None)),
    });
    let serving = Arc::clone(&site);
    thread::spawn(move || door.serve(&listener, &|path| serving.answer(path)));
    let _serving = folder.publish(&record)?;
    if browser == Browser::Open {
        open_browser();
    }

    let mut tenancy = Tenancy::new(now());
    // Without its record nobody can find it, and a successor may be serving.
    while folder.server().as_ref() == Some(&record) {
        let last_request = site.last_request.load(Ordering::Relaxed);
        if tenancy.is_due(now()) && !folder.edit_tenants(|all| tenancy.check(all, glance, last_request, now()))? {
            return folder.retract();
        }
        thread::sleep(Duration::from_secs(1));
    }
    Ok(())
}

/// `None` for a repository that is gone, or has opted out.
fn project(tenant: &Tenant) -> Result<Option<Project>> {
    let installation = Repo::at(tenant.root()).map(|_| Installation::find(tenant.root())).transpose()?.flatten();
    Ok(installation.filter(|found| found.config.features.office.enabled).and_then(|found| found.project()))
}

/// One that cannot be read stays for now, so that the page can say why.
fn glance(tenant: &Tenant) -> Option<Glance> {
    let project = project(tenant).transpose()?;
    Some(project.and_then(|project| status::glance(&project, now())).unwrap_or_default())
}

type Latest = Option<(Instant, Arc<str>)>;

struct Site {
    folder: Folder,
    html: Arc<str>,
    last_request: AtomicI64,
    view: Mutex<(CheckoutCache, Latest)>,
}

impl Site {
    fn answer(&self, path: &str) -> Response {
        self.last_request.store(now(), Ordering::Relaxed);
        match path {
            "/" => Response { status: "200 OK", kind: "text/html", body: Arc::clone(&self.html) },
            "/snapshot.json" => Response { status: "200 OK", kind: "application/json", body: self.snapshot() },
            _ => Response::refusal("404 Not Found"),
        }
    }

    fn snapshot(&self) -> Arc<str> {
        let (checkouts, latest) = &mut *self.view.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, body)) = latest.as_ref().filter(|(made, _)| made.elapsed() < FRESH_FOR) {
            return Arc::clone(body);
        }
        let mut snapshot = StatusView::at(now());
        for tenant in self.folder.tenants() {
            let added =
                project(&tenant).and_then(|found| found.map_or(Ok(()), |found| snapshot.add(&found, checkouts)));
            if let Err(fault) = added {
                snapshot
                    .repositories
                    .push(Repository { problem: Some(fault.to_string()), ..Repository::at(tenant.root()) });
            }
        }
        checkouts.forget_unwanted();
        let body: Arc<str> = serde_json::to_string(&snapshot).unwrap_or_default().into();
        *latest = Some((Instant::now(), Arc::clone(&body)));
        body
    }
}

//! Just enough HTTP for one page on loopback. Each connection has a thread, a deadline and a bounded head.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::tickets::Tickets;
use crate::text;

const SEE_OTHER: &str = "303 See Other";
const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_CONNECTIONS: usize = 64;
const DEADLINE: Duration = Duration::from_secs(3);

pub(super) struct Response {
    pub status: &'static str,
    pub kind: &'static str,
    pub body: Arc<str>,
}

impl Response {
    pub(super) fn refusal(status: &'static str) -> Self {
        Self { status, kind: "text/plain", body: format!("{status}\n").into() }
    }
}

/// What every request must pass.
pub(super) struct Door {
    /// Exactly the address and the port, so that a page on another name that resolves here reads nothing.
    pub host: String,
    pub token: String,
    pub tickets: Tickets,
    pub policy: String,
}

impl Door {
    /// Serves for ever. `answer` gets the path of each request that is let in.
    pub(super) fn serve(&self, listener: &TcpListener, answer: &(impl Fn(&str) -> Response + Sync)) {
        let mut open: VecDeque<Weak<TcpStream>> = VecDeque::new();
        thread::scope(|scope| {
            for stream in listener.incoming() {
                let Ok(stream) = stream.map(Arc::new) else {
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                open.retain(|known| known.strong_count() > 0);
                // The oldest gives way, so that slow clients cannot keep a new one out.
                if open.len() >= MAX_CONNECTIONS {
                    let _ =
                        open.pop_front().and_then(|oldest| oldest.upgrade()).map(|old| old.shutdown(Shutdown::Both));
                }
                open.push_back(Arc::downgrade(&stream));
                // A client that has gone, or a thread that cannot start, costs only that request.
                let _ = thread::Builder::new().spawn_scoped(scope, move || self.converse(&stream, answer));
            }
        });
    }

    fn converse(&self, mut stream: &TcpStream, answer: &impl Fn(&str) -> Response) -> io::Result<()> {
        let (mut head, deadline) = (Vec::new(), Instant::now() + DEADLINE);
        let Response { status, kind, body } = loop {
            head.extend(read_before(stream, deadline)?);
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut request = httparse::Request::new(&mut headers);
            break match request.parse(&head[..head.len().min(MAX_HEAD_BYTES)]) {
                Ok(httparse::Status::Complete(_)) => self.admit(&request).map_or_else(Response::refusal, answer),
                Ok(httparse::Status::Partial) if head.len() < MAX_HEAD_BYTES => continue,
                Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                    Response::refusal("431 Request Header Fields Too Large")
                }
                Err(_) => Response::refusal("400 Bad Request"),
            };
        };
        let location =
            if status == SEE_OTHER { format!("Location: /?token={}\r\n", self.token) } else { String::new() };
        let head = format!(
            "HTTP/1.1 {status}\r\n{location}Content-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\nAllow: GET\r\n\
             Content-Security-Policy: {}\r\nCache-Control: no-store\r\nReferrer-Policy: no-referrer\r\n\
             X-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\nConnection: close\r\n\r\n",
            body.len(),
            self.policy
        );
        stream.set_write_timeout(Some(DEADLINE))?;
        stream.write_all((head + &body).as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        // Closing with input unread would reset the connection before the client has the answer.
        (0..256).try_for_each(|_| read_before(stream, deadline).map(drop))
    }

    /// The path, or the status that answers in its place. A ticket is sent on to the address with the token.
    fn admit<'r>(&self, request: &httparse::Request<'_, 'r>) -> Result<&'r str, &'static str> {
        if request.method != Some("GET") {
            return Err("405 Method Not Allowed");
        }
        let hosts = request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
        if !hosts.map(|header| header.value).eq([self.host.as_bytes()]) {
            return Err("403 Forbidden");
        }
        let (path, query) = request.path.and_then(|target| target.split_once('?')).unwrap_or_default();
        // Comparing digests takes a time that says nothing about the token.
        if parameter(query, "token=").is_some_and(|token| text::sha256(token) == text::sha256(&self.token)) {
            Ok(path)
        } else if parameter(query, "ticket=").is_some_and(|ticket| self.tickets.redeem(ticket)) {
            Err(SEE_OTHER)
        } else {
            Err("403 Forbidden")
        }
    }
}

fn parameter<'q>(query: &'q str, prefix: &str) -> Option<&'q str> {
    query.split('&').find_map(|pair| pair.strip_prefix(prefix))
}

/// The end of the input is an error too.
fn read_before(mut stream: &TcpStream, deadline: Instant) -> io::Result<Vec<u8>> {
    let mut bytes = [0; 8192];
    stream.set_read_timeout(Some(deadline.saturating_duration_since(Instant::now())))?;
    match stream.read(&mut bytes)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => Ok(bytes[..count].to_vec()),
    }
}

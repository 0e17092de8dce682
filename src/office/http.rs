//! Just enough HTTP for one page on loopback. Each connection has a thread, a deadline and a bounded head.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::tickets::Tickets;
use crate::text;

const MAX_HEAD_BYTES: usize = 32 * 1024;
const MAX_CONNECTIONS: usize = 64;
const DEADLINE: Duration = Duration::from_secs(3);

pub(super) struct Response {
    status: &'static str,
    location: Option<String>,
    content_type: &'static str,
    body: Arc<str>,
}

impl Response {
    pub(super) fn ok(content_type: &'static str, body: Arc<str>) -> Self {
        Self { status: "200 OK", location: None, content_type, body }
    }

    pub(super) fn status_only(status: &'static str) -> Self {
        Self { status, location: None, content_type: "text/plain", body: format!("{status}\n").into() }
    }

    fn redirect(location: String) -> Self {
        Self { location: Some(location), ..Self::status_only("303 See Other") }
    }

    fn to_text(&self, security_policy: &str) -> String {
        let Self { status, location, content_type, body } = self;
        let location = location.as_ref().map(|target| format!("Location: {target}\r\n")).unwrap_or_default();
        format!(
            "HTTP/1.1 {status}\r\n{location}Content-Type: {content_type}; charset=utf-8\r\nContent-Length: {}\r\n\
             Allow: GET\r\nContent-Security-Policy: {security_policy}\r\nCache-Control: no-store\r\n\
             Referrer-Policy: no-referrer\r\nX-Content-Type-Options: nosniff\r\n\
             Cross-Origin-Resource-Policy: same-origin\r\nConnection: close\r\n\r\n{body}",
            body.len()
        )
    }
}

/// Lets in only a GET for its own host that carries the token.
pub(super) struct HttpServer {
    /// Exactly the address and the port, so that a page on another name that resolves here reads nothing.
    pub host: String,
    pub token: String,
    pub tickets: Tickets,
    pub security_policy: String,
}

impl HttpServer {
    /// Serves for ever. `answer` gets the path of each request that is let in.
    pub(super) fn serve(&self, listener: &TcpListener, answer: &(impl Fn(&str) -> Response + Sync)) {
        let mut open = VecDeque::new();
        thread::scope(|scope| {
            for stream in listener.incoming() {
                let Ok(stream) = stream.map(Arc::new) else {
                    thread::sleep(Duration::from_millis(50));
                    continue;
                };
                make_room(&mut open);
                open.push_back(Arc::downgrade(&stream));
                // A client that has gone, or a thread that cannot start, costs only that request.
                let _ = thread::Builder::new().spawn_scoped(scope, move || self.converse(&stream, answer));
            }
        });
    }

    fn converse(&self, mut stream: &TcpStream, answer: &impl Fn(&str) -> Response) -> io::Result<()> {
        let deadline = Instant::now() + DEADLINE;
        let mut head = Vec::new();
        let response = loop {
            head.extend(read_before(stream, deadline)?);
            if let Some(response) = self.respond_to_head(&head, answer) {
                break response;
            }
        };
        stream.set_write_timeout(Some(DEADLINE))?;
        stream.write_all(response.to_text(&self.security_policy).as_bytes())?;
        stream.shutdown(Shutdown::Write)?;
        // Closing with input unread would reset the connection before the client has the answer.
        for _ in 0..256 {
            read_before(stream, deadline)?;
        }
        Ok(())
    }

    /// `None` while more of the head is to come.
    fn respond_to_head(&self, head: &[u8], answer: &impl Fn(&str) -> Response) -> Option<Response> {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&head[..head.len().min(MAX_HEAD_BYTES)]) {
            Ok(httparse::Status::Complete(_)) => Some(self.respond(&request, answer)),
            Ok(httparse::Status::Partial) if head.len() < MAX_HEAD_BYTES => None,
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                Some(Response::status_only("431 Request Header Fields Too Large"))
            }
            Err(_) => Some(Response::status_only("400 Bad Request")),
        }
    }

    /// A ticket is sent on to the address with the token.
    fn respond(&self, request: &httparse::Request<'_, '_>, answer: &impl Fn(&str) -> Response) -> Response {
        if request.method != Some("GET") {
            return Response::status_only("405 Method Not Allowed");
        }
        let hosts = request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case("host"));
        if !hosts.map(|header| header.value).eq([self.host.as_bytes()]) {
            return Response::status_only("403 Forbidden");
        }
        let (path, query) = request.path.and_then(|target| target.split_once('?')).unwrap_or_default();
        // Comparing digests takes a time that says nothing about the token.
        if parameter(query, "token=").is_some_and(|token| text::sha256(token) == text::sha256(&self.token)) {
            answer(path)
        } else if parameter(query, "ticket=").is_some_and(|ticket| self.tickets.redeem(ticket)) {
            Response::redirect(format!("/?token={}", self.token))
        } else {
            Response::status_only("403 Forbidden")
        }
    }
}

/// The oldest connection gives way, so that slow clients cannot keep a new one out.
fn make_room(open: &mut VecDeque<Weak<TcpStream>>) {
    open.retain(|stream| stream.strong_count() > 0);
    if open.len() >= MAX_CONNECTIONS
        && let Some(oldest) = open.pop_front().and_then(|oldest| oldest.upgrade())
    {
        let _ = oldest.shutdown(Shutdown::Both);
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

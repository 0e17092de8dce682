//! A stand-in for the pull requests of GitHub's REST API, for the repository `team/app`.
//!
//! `gh` speaks plain HTTP to the host `github.localhost`, and this is its proxy for every host.

use std::sync::{Arc, Mutex};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use super::Scratch;

const TOKEN: &str = "dummy";
const PULLS: &str = "http://api.github.localhost/repos/team/app/pulls";

pub(crate) struct GitHub {
    server: Arc<Server>,
    requests: Requests,
}

#[derive(Clone, Default)]
struct Requests(Arc<Mutex<Vec<Value>>>);

impl GitHub {
    /// Gives the scratch's remote an address on GitHub, which git takes to the bare repository.
    pub(crate) fn behind(scratch: &Scratch) -> Self {
        const URL: &str = "http://github.localhost/team/app.git";
        scratch.git(&format!("remote set-url origin {URL} && git config url.$HOME/origin.git.insteadOf {URL}"));
        let github = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), requests: Requests::default() };
        let server = Arc::clone(&github.server);
        let requests = github.requests.clone();
        std::thread::spawn(move || server.incoming_requests().for_each(|call| requests.serve(call)));
        github
    }

    /// The scratch with the real `gh`, which can reach nothing but this.
    pub(crate) fn reached_from(&self, scratch: &Scratch) -> Scratch {
        let path = std::env::var_os("PATH").unwrap();
        let gh = std::env::split_paths(&path).map(|folder| folder.join("gh")).find(|file| file.exists()).unwrap();
        scratch.with("GH", gh).sh("mkdir ~/gh && ln -s \"$GH\" ~/gh/").ok();
        let proxy = format!("http://{}", self.server.server_addr());
        scratch
            .with("PATH", format!("{}/gh:{}", scratch.home.display(), scratch.var("PATH")))
            .with("HTTP_PROXY", &proxy)
            .with("HTTPS_PROXY", &proxy)
            .with("GH_HOST", "github.localhost")
            .with("GH_TOKEN", TOKEN)
            .with("DO_NOT_TRACK", "1")
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.requests.0.lock().unwrap().clone()
    }

    pub(crate) fn open(&self, input: &Value) {
        open(&mut self.requests.0.lock().unwrap(), input);
    }

    pub(crate) fn edit(&self, number: usize, edit: impl FnOnce(&mut Value)) {
        edit(&mut self.requests.0.lock().unwrap()[number - 1]);
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Requests {
    fn serve(&self, mut call: Request) {
        let input = serde_json::from_reader(call.as_reader()).unwrap_or_default();
        let has_token =
            call.headers().iter().any(|it| it.field.equiv("Authorization") && it.value.as_str().ends_with(TOKEN));
        let (status, answer) = match call.url().strip_prefix(PULLS) {
            Some(rest) if has_token => {
                self.answer(call.method(), &percent_decode_str(rest).decode_utf8_lossy(), &input)
            }
            Some(_) => (401, json!({"message": "Bad credentials"})),
            None => (404, json!({"message": "Not Found"})),
        };
        let kind = Header::from_bytes("Content-Type", "application/json; charset=utf-8").unwrap();
        call.respond(Response::from_string(answer.to_string()).with_status_code(status).with_header(kind)).ok();
    }

    fn answer(&self, method: &Method, rest: &str, input: &Value) -> (u16, Value) {
        let mut all = self.0.lock().unwrap();
        if let Some(head) = rest.strip_prefix("?state=open&head=") {
            return (
                200,
                all.iter().filter(|it| it["state"] == "open" && it["head"]["label"] == head).cloned().collect(),
            );
        }
        if *method == Method::Post {
            return (201, open(&mut all, input));
        }
        let request = &mut all[rest[1..].parse::<usize>().unwrap() - 1];
        if *method == Method::Patch {
            request.as_object_mut().unwrap().extend(input.as_object().unwrap().clone());
        }
        (200, request.clone())
    }
}

fn open(all: &mut Vec<Value>, input: &Value) -> Value {
    let number = all.len() + 1;
    let (_, branch) = input["head"].as_str().unwrap().split_once(':').unwrap();
    let unknown = "0".repeat(40);
    let request = json!({
        "number": number,
        "html_url": format!("http://github.localhost/team/app/pull/{number}"),
        "state": "open",
        "title": input["title"],
        "body": input["body"],
        "merged_at": null,
        "merge_commit_sha": null,
        "head": {"label": input["head"], "ref": branch, "sha": unknown},
        "base": {"ref": input["base"], "sha": unknown},
    });
    all.push(request.clone());
    request
}

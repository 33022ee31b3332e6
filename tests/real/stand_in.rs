//! A server on the loopback interface that answers in a model's place.

use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;
use tiny_http::{Header, Response, Server};

#[derive(Clone)]
pub struct Request {
    /// Without its query string.
    pub path: String,
    /// `null` unless it is JSON.
    pub body: Value,
}

pub struct Reply {
    status: u16,
    headers: Vec<Header>,
    body: String,
}

impl Reply {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn not_found() -> Self {
        Self::new(404, "text/plain", String::new())
    }

    /// A stream of server-sent events. One that has a `type` is named after it.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let event = |data: Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        Self::new(200, "text/event-stream", events.into_iter().map(event).collect())
    }

    pub fn new(status: u16, content_type: &str, body: String) -> Self {
        Self { status, headers: Vec::new(), body }.header("content-type", content_type)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push(Header::from_bytes(name, value).unwrap());
        self
    }
}

/// It serves until it is dropped.
pub struct StandIn {
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl StandIn {
    /// `answer` gets the requests one at a time.
    pub fn start(mut answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let stand_in = Self { server: server.clone(), requests: Arc::default() };
        let requests = stand_in.requests.clone();
        thread::spawn(move || {
            for mut incoming in server.incoming_requests() {
                let request = Request {
                    path: incoming.url().split('?').next().unwrap_or_default().into(),
                    body: serde_json::from_reader(incoming.as_reader()).unwrap_or_default(),
                };
                let reply = answer(&request);
                requests.lock().unwrap().push(request);
                let response = Response::from_string(reply.body).with_status_code(reply.status);
                let response = reply.headers.into_iter().fold(response, Response::with_header);
                // The harness may have been killed meanwhile.
                let _ = incoming.respond(response);
            }
        });
        stand_in
    }

    /// As `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    /// Whether any string in any request so far holds this text.
    pub fn received(&self, text: &str) -> bool {
        self.requests.lock().unwrap().iter().any(|request| holds(&request.body, text))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Whether any string in `value` holds this text.
pub fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|field| holds(field, text)),
        _ => false,
    }
}

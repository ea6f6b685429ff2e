//! A running gateway, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::Value;

use crate::mock::Mock;
use crate::sandbox::Sandbox;

/// It is killed when it is dropped.
pub struct Gateway {
    pub url: String,
    pub process: Child,
    pub client: Client,
    log: Arc<Mutex<String>>,
    _sandbox: Sandbox,
}

impl Gateway {
    pub fn start(mock: &Mock, options: &str) -> Self {
        Self::start_with(mock, options, |command| command)
    }

    pub fn start_with(mock: &Mock, options: &str, adjust: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let sandbox = Sandbox::asking(mock);
        let mut command = sandbox.command(format!("serve --listen 127.0.0.1:0 {options}").trim());
        let mut process = adjust(&mut command).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let greeting = lines.next().unwrap();
        let url = greeting[greeting.find("http://").expect(&greeting)..].to_owned();
        let log = Arc::new(Mutex::new(String::new()));
        let written = log.clone();
        thread::spawn(move || {
            for line in lines {
                written.lock().unwrap().push_str(&line);
            }
        });
        Self { url, process, client: Client::builder().no_proxy().build().unwrap(), log, _sandbox: sandbox }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.request(Method::POST, path).header("content-type", "application/json").body(body.to_string())
    }

    pub fn call(&self, body: impl ToString) -> RequestBuilder {
        self.post("/v1/structured", body)
    }

    /// Whether the metrics hold this line.
    pub async fn counts(&self, line: &str) -> bool {
        self.get("/metrics").answer().await.text.lines().any(|found| found == line)
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

pub trait Ask {
    /// Sends the request and reads the whole response.
    async fn answer(self) -> Answer;
}

impl Ask for RequestBuilder {
    async fn answer(self) -> Answer {
        let response = self.send().await.unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Answer { status, headers, text: response.text().await.unwrap() }
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    /// The body of a 200.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    /// The body of an error with this status and kind, whose message holds `words`.
    #[track_caller]
    pub fn fails(&self, status: u16, kind: &str, words: &str) -> Value {
        let body: Value = serde_json::from_str(&self.text).expect(&self.text);
        assert_eq!((self.status, body["error"]["kind"].as_str()), (status, Some(kind)), "{self:?}");
        assert!(body["error"]["message"].as_str().unwrap().contains(words), "no {words:?} in {self:?}");
        body
    }

    /// The name and data of each server-sent event.
    #[track_caller]
    pub fn events(&self) -> Vec<(&str, Value)> {
        assert_eq!((self.status, self.headers["content-type"].to_str().unwrap()), (200, "text/event-stream"));
        let events = self.text.split("\n\n").filter_map(|event| event.strip_prefix("event: ")?.split_once("\ndata: "));
        events.map(|(name, data)| (name, serde_json::from_str(data).unwrap())).collect()
    }
}

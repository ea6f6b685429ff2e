//! A scriptable HTTP server on loopback. It runs on plain threads, so it works whatever the test's runtime does.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use structured_core::Provider;
use structured_providers::Builder;

pub const KEY: &str = "sk-test-4f9a/8b7c6d5e4f3a2b1c";

/// A request as the server saw it.
#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HashMap<String, String>,
    pub body: Value,
}

impl Seen {
    pub fn is_streamed(&self) -> bool {
        self.body["stream"] == true || self.path.contains("alt=sse")
    }

    /// The name of the tool that the request offers.
    pub fn tool(&self) -> Option<&str> {
        let places = ["/name", "/function/name", "/functionDeclarations/0/name"];
        places.iter().find_map(|place| self.body["tools"][0].pointer(place)?.as_str())
    }
}

/// What follows a response's last piece.
#[derive(Clone, Copy, Debug)]
pub enum Then {
    Finish,
    Close,
    Reset,
    Stall,
}

#[derive(Clone)]
pub struct Answer {
    /// `None` sends nothing at all.
    head: Option<String>,
    pieces: Vec<Vec<u8>>,
    then: Then,
}

impl Answer {
    pub fn new(status: u16, media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let head = format!("HTTP/1.1 {status} X\r\ncontent-type: {media_type}\r\ntransfer-encoding: chunked\r\n");
        Self { head: Some(head), pieces: vec![body.into()], then: Then::Finish }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn nothing(then: Then) -> Self {
        Self { head: None, pieces: Vec::new(), then }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { head: self.head.map(|head| format!("{head}{name}: {value}\r\n")), ..self }
    }

    pub fn then(self, then: Then) -> Self {
        Self { then, ..self }
    }

    /// Calls the tool `name` in place of `answer`.
    pub fn calling(self, name: &str) -> Self {
        self.replacing(r#""name":"answer""#, &format!(r#""name":"{name}""#))
    }

    #[track_caller]
    pub fn replacing(self, old: &str, new: &str) -> Self {
        Self { pieces: vec![String::from_utf8(self.pieces.concat()).unwrap().replace(old, new).into()], ..self }
    }

    /// Keeps the first third of the body.
    pub fn shortened(self) -> Self {
        let body = self.pieces.concat();
        Self { pieces: vec![body[..body.len() / 3].to_vec()], ..self }
    }

    /// Sends the body in HTTP chunks of 1 to `longest` bytes, which the client hands on one by one.
    pub fn split(self, seed: u64, longest: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let body = self.pieces.concat();
        let mut rest = &body[..];
        let pieces = std::iter::from_fn(|| {
            let length = random.usize(1..=longest).min(rest.len());
            rest.split_off(..length).filter(|piece| !piece.is_empty()).map(<[u8]>::to_vec)
        });
        Self { pieces: pieces.collect(), ..self }
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.head.as_ref().map_or_else(Vec::new, |head| format!("{head}\r\n").into_bytes());
        for piece in self.pieces.iter().filter(|piece| !piece.is_empty()) {
            bytes.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        if matches!(self.then, Then::Finish) {
            bytes.extend(b"0\r\n\r\n");
        }
        bytes
    }
}

#[derive(Default)]
struct Log {
    seen: Mutex<Vec<Seen>>,
    opened: AtomicUsize,
    closed: AtomicUsize,
    stopped: AtomicBool,
}

pub struct Server {
    address: SocketAddr,
    log: Arc<Log>,
}

impl Server {
    pub fn new(answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), log: Arc::default() };
        let shared = Arc::new((server.log.clone(), answer));
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.0.stopped.load(SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || {
                    let (log, answer) = &*shared;
                    log.opened.fetch_add(1, SeqCst);
                    let _ = serve(&socket, log, answer);
                    log.closed.fetch_add(1, SeqCst);
                });
            }
        });
        server
    }

    pub fn always(answer: Answer) -> Self {
        Self::in_turn([answer])
    }

    /// Gives each answer in turn, and the last one from then on.
    pub fn in_turn<const N: usize>(answers: [Answer; N]) -> Self {
        let given = AtomicUsize::new(0);
        Self::new(move |_| answers[given.fetch_add(1, SeqCst).min(N - 1)].clone())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn builder(&self, model: &str) -> Builder {
        Builder::new(model).base_url(self.url()).key(KEY)
    }

    pub fn provider(&self, model: &str) -> Arc<dyn Provider> {
        self.builder(model).connect().unwrap()
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.log.seen.lock().unwrap().clone()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().expect("a request")
    }

    pub fn connections(&self) -> usize {
        self.log.opened.load(SeqCst)
    }

    /// Whether every connection is closed, now or within a generous wait.
    pub fn is_hung_up_on(&self) -> bool {
        let start = Instant::now();
        while self.log.closed.load(SeqCst) < self.connections() && start.elapsed() < Duration::from_secs(20) {
            thread::sleep(Duration::from_millis(5));
        }
        self.connections() > 0 && self.log.closed.load(SeqCst) == self.connections()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.log.stopped.store(true, SeqCst);
        // Wakes the thread that waits for a connection.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut socket: &TcpStream, log: &Log, answer: impl Fn(&Seen) -> Answer) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(socket);
    loop {
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let Some(first) = lines.next() else { return Ok(()) };
        let headers: HashMap<_, _> =
            lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into()))).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length: &String| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let path = first.split(' ').nth(1).unwrap().into();
        let seen = Seen { path, headers, body: serde_json::from_slice(&body).unwrap_or_default() };
        log.seen.lock().unwrap().push(seen.clone());

        let answer = answer(&seen);
        socket.write_all(&answer.bytes())?;
        match answer.then {
            Then::Finish => {}
            Then::Close => return Ok(()),
            Then::Reset => return socket2::SockRef::from(socket).set_linger(Some(Duration::ZERO)),
            Then::Stall => return reader.read(&mut [0]).map(drop),
        }
    }
}

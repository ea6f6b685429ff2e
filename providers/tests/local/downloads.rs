//! Downloads from a stand-in for the Hub, which answers as the real one does: small files directly, and weights
//! by a redirect to a storage host.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use structured_core::provider::Fault;
use structured_providers::Local;
use tempfile::TempDir;

use super::tiny::Tiny;
use super::{assert_fails, free, reply};

const COMMIT: &str = "0123456789012345678901234567890123456789";

#[derive(Clone, Copy)]
enum Mishap {
    CutAfter(usize),
    FlipByte,
    IgnoreRange,
}

#[derive(Default)]
struct Log {
    /// What happens to the next transfers of the weights, last first.
    mishaps: Vec<Mishap>,
    requests: Vec<String>,
    authorizations: Vec<String>,
    /// Its 404 does not say what is missing.
    is_mirror: bool,
}

struct Hub {
    model: Tiny,
    cache: TempDir,
    address: String,
    log: Arc<Mutex<Log>>,
}

impl Hub {
    fn start(mishaps: &[Mishap]) -> Self {
        let model = Tiny::llama();
        let log = Arc::new(Mutex::new(Log { mishaps: mishaps.iter().rev().copied().collect(), ..Log::default() }));
        let listen = |storage: Option<String>| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = format!("http://{}", listener.local_addr().unwrap());
            let folder = model.path().to_owned();
            let log = log.clone();
            std::thread::spawn(move || {
                for stream in listener.incoming() {
                    serve(stream.unwrap(), folder.clone(), storage.as_deref(), &log);
                }
            });
            address
        };
        let address = listen(Some(listen(None)));
        Self { model, cache: tempfile::tempdir().unwrap(), address, log }
    }

    fn provider(&self, name: &str) -> Local {
        Local::new(name).unwrap().endpoint(&self.address).cache(self.cache.path())
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap().requests)
    }

    #[track_caller]
    fn assert_serves_the_model(&self, provider: &Local) {
        assert_eq!(reply(provider, free("Hello.", 9)).text, reply(&self.model.provider(), free("Hello.", 9)).text);
    }
}

fn serve(mut stream: TcpStream, folder: PathBuf, storage: Option<&str>, log: &Mutex<Log>) {
    let lines: Vec<_> = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
    let [method, path, _] = lines[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{lines:?}") };
    let from = lines.iter().find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
    let file = path.rsplit('/').next().unwrap();
    let mut log = log.lock().unwrap();
    log.requests.push(format!("{method} {file} from {}", from.unwrap_or(0)));

    log.authorizations.extend(lines.iter().filter_map(|line| Some(line.strip_prefix("authorization: ")?.into())));

    let mut answer = |status: u16, headers: &str, length: usize, body: &[u8]| {
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n");
        let _ = stream.write_all(&[head.as_bytes(), if method == "GET" { body } else { &[] }].concat());
    };
    if !path.starts_with("/tiny/chat/resolve/") {
        return answer(401, "", 0, &[]);
    }
    let Ok(mut content) = std::fs::read(folder.join(file)) else {
        return answer(404, if log.is_mirror { "" } else { "x-error-code: EntryNotFound\r\n" }, 0, &[]);
    };
    let hash: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
    let commit = format!("x-repo-commit: {COMMIT}\r\n");
    let size = content.len();
    match storage {
        Some(_) if file != "model.safetensors" => {
            answer(200, &format!("{commit}etag: \"{}\"\r\n", &hash[..40]), size, &content);
        }
        Some(storage) => {
            let link = format!("x-linked-etag: \"{hash}\"\r\nx-linked-size: {size}\r\nlocation: {storage}{path}\r\n");
            answer(302, &(commit + &link), 0, &[]);
        }
        None => match (log.mishaps.pop(), from) {
            (Some(Mishap::CutAfter(length)), _) => answer(200, "", size, &content[..length]),
            (Some(Mishap::FlipByte), _) => {
                content[size - 1] ^= 1;
                answer(200, "", size, &content);
            }
            (None, Some(from)) => answer(206, "", size - from, &content[from..]),
            (Some(Mishap::IgnoreRange) | None, _) => answer(200, "", size, &content),
        },
    }
}

#[test]
fn a_cached_model_needs_no_network() {
    let hub = Hub::start(&[]);
    hub.assert_serves_the_model(&hub.provider("tiny/chat"));
    let folder = hub.cache.path().join("models--tiny--chat");
    assert_eq!(std::fs::read_to_string(folder.join("refs/main")).unwrap(), COMMIT);
    assert!(folder.join("snapshots").join(COMMIT).join("model.safetensors").is_file());

    assert!(!hub.take_requests().is_empty());
    hub.assert_serves_the_model(&hub.provider("tiny/chat"));
    hub.assert_serves_the_model(&hub.provider(&format!("tiny/chat@{COMMIT}")));
    assert_eq!(hub.take_requests(), [""; 0]);
}

#[test]
fn only_the_hubs_own_word_marks_a_file_as_missing_for_others_who_share_the_cache() {
    for is_mirror in [false, true] {
        let hub = Hub::start(&[]);
        hub.log.lock().unwrap().is_mirror = is_mirror;
        hub.assert_serves_the_model(&hub.provider("tiny/chat"));
        assert_eq!(hub.cache.path().join("models--tiny--chat/.no_exist").exists(), !is_mirror);
        hub.assert_serves_the_model(&hub.provider("tiny/chat").endpoint("not an address"));
    }
}

#[test]
#[cfg(unix)]
fn paths_in_variables_are_read_as_the_hubs_own_client_reads_them() {
    // The variables are set for a second run of this test, so that no other test sees them.
    if std::env::var_os("IS_SECOND_RUN").is_some() {
        return drop(reply(&Local::new("tiny/chat").unwrap(), free("Hello.", 1)));
    }
    let hub = Hub::start(&[]);
    let home = hub.cache.path();
    std::fs::write(home.join("key"), "hf_token\n").unwrap();
    let mut test = std::process::Command::new(std::env::current_exe().unwrap());
    test.arg("paths_in_variables").env_clear().env("IS_SECOND_RUN", "1").env("HOME", home);
    test.env("HF_ENDPOINT", &hub.address).env("HF_HOME", "~/models").env("HF_TOKEN_PATH", "$HOME/key");
    assert!(test.output().unwrap().status.success());
    assert!(home.join("models/hub/models--tiny--chat").is_dir());
    assert_eq!(hub.log.lock().unwrap().authorizations[0], "Bearer hf_token");
}

#[test]
fn an_interrupted_download_is_an_error_and_then_resumes() {
    let hub = Hub::start(&[Mishap::CutAfter(5000)]);
    assert_fails(&hub.provider("tiny/chat"), free("Hello.", 1), Fault::Unavailable, "interrupted at 5000 of");
    hub.assert_serves_the_model(&hub.provider("tiny/chat"));
    assert_eq!(hub.take_requests().last().unwrap(), "GET model.safetensors from 5000");
}

#[test]
fn a_server_that_cannot_resume_starts_the_file_again() {
    let hub = Hub::start(&[Mishap::CutAfter(5000), Mishap::IgnoreRange]);
    let provider = hub.provider("tiny/chat");
    assert_fails(&provider, free("Hello.", 1), Fault::Unavailable, "interrupted");
    hub.assert_serves_the_model(&provider);
}

#[test]
fn damaged_weights_are_never_used() {
    let hub = Hub::start(&[Mishap::FlipByte]);
    let provider = hub.provider("tiny/chat");
    assert_fails(&provider, free("Hello.", 1), Fault::Unavailable, "arrived damaged");
    hub.assert_serves_the_model(&provider);
}

#[test]
fn providers_that_start_together_download_the_weights_once() {
    let hub = Hub::start(&[]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| hub.assert_serves_the_model(&hub.provider("tiny/chat")));
        }
    });
    // One request to the Hub, and one to the host that it names.
    assert_eq!(hub.take_requests().iter().filter(|line| line.starts_with("GET model.safetensors")).count(), 2);
}

#[test]
fn an_unknown_model_is_named_and_leaves_nothing_behind() {
    let hub = Hub::start(&[]);
    assert_fails(&hub.provider("tiny/chta"), free("Hello.", 1), Fault::Configuration, "tiny/chta is not a folder");
    assert_eq!(hub.cache.path().read_dir().unwrap().count(), 0);
}

#[test]
fn an_unsupported_model_is_refused_before_its_weights_are_fetched() {
    let hub = Hub::start(&[]);
    hub.model.edit("config.json", serde_json::json!({ "model_type": "gpt2" }));
    assert_fails(&hub.provider("tiny/chat"), free("Hello.", 1), Fault::Configuration, "gpt2");
    assert_eq!(hub.take_requests(), ["HEAD config.json from 0", "GET config.json from 0"]);
}

#[tokio::test]
async fn a_download_works_inside_a_runtime() {
    use structured_core::Provider;

    let hub = Hub::start(&[]);
    assert_eq!(hub.provider("tiny/chat").send(free("Hello.", 1)).await.unwrap().usage.unwrap().output_tokens, 1);
}

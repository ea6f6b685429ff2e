//! One provider works under any executor, and in several at once.

use std::sync::Arc;
use std::time::Duration;

use futures_lite::StreamExt;
use structured_core::{Mode, Provider};
use tokio::runtime::{Builder, Runtime};

use crate::apis::{Api, Says};
use crate::asking::{both_ways, request};
use crate::server::Server;

fn server() -> Server {
    Server::new(|seen| Api::Chat.answer(seen, Says::Text("{}"), "stop"))
}

/// With the built-in client, and with a user's. A request on a stuck connection fails by the timeout.
fn providers(server: &Server) -> [Arc<dyn Provider>; 2] {
    let builder = server.builder("vllm:m").timeout(Duration::from_secs(20));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    [builder.clone(), builder.client(client)].map(|builder| builder.connect().unwrap())
}

fn single_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

async fn ask(provider: &dyn Provider) {
    assert_eq!(provider.send(request(Mode::Json)).await.unwrap().text, "{}");
    assert!(provider.stream(request(Mode::Json)).all(|chunk| chunk.is_ok()).await);
    // Lets the connection go back to its pool.
    tokio::time::sleep(Duration::from_millis(20)).await;
}

#[test]
fn a_blocked_runtimes_connections_do_not_hang_another_thread() {
    let server = server();
    for provider in providers(&server) {
        single_thread().block_on(async {
            ask(&provider).await;
            let asked = std::thread::scope(|scope| scope.spawn(|| both_ways(&provider, Mode::Json)).join().unwrap());
            assert!(asked.iter().all(Result::is_ok), "{asked:?}");
            ask(&provider).await;
        });
    }
}

#[test]
fn an_idle_or_dead_runtimes_connections_do_not_hang_another_runtime() {
    let server = server();
    for provider in providers(&server) {
        let idle = single_thread();
        idle.block_on(ask(&provider));
        Runtime::new().unwrap().block_on(ask(&provider));
        single_thread().block_on(ask(&provider));
        idle.block_on(ask(&provider));
    }
}

#[test]
fn calls_on_one_runtime_share_a_connection_that_ends_with_it() {
    let server = server();
    let runtime = single_thread();
    for _ in 0..5 {
        runtime.block_on(ask(&server.provider("vllm:m")));
    }
    assert!(server.connections() <= 2, "{}", server.connections());
    drop(runtime);
    assert!(server.is_hung_up_on());
}

#[test]
fn a_stream_begun_inside_a_runtime_goes_on_outside_it() {
    let server = server();
    let provider = server.provider("vllm:m");
    let runtime = Runtime::new().unwrap();
    let mut chunks = provider.stream(request(Mode::Json));
    assert!(runtime.block_on(chunks.next()).unwrap().is_ok());
    assert!(futures_lite::future::block_on(chunks.all(|chunk| chunk.is_ok())));
}

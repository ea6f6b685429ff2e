//! Starting, stopping and hanging up.

use std::time::Duration;

use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use super::gateway::{Ask, Gateway};
use super::{ADA, ask, eventually};
use crate::mock::Mock;
use crate::sandbox::Sandbox;

#[test]
fn a_missing_model_or_a_port_in_use_is_a_set_up_mistake() {
    let mock = Mock::replying(&[ADA]);
    let taken = mock.url.trim_start_matches("http://");
    Sandbox::asking(&mock).run(&format!("serve --listen {taken}")).ends(2, &format!("cannot serve on {taken}"));
    Sandbox::new().run("serve --model openai:any").ends(2, "OPENAI_API_KEY");
}

#[tokio::test]
async fn a_client_that_hangs_up_cancels_its_call_and_frees_its_slot() {
    for stream in [false, true] {
        let silent_model = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", silent_model.local_addr().unwrap());
        let gateway = Gateway::start_with(&Mock::replying(&[ADA]), "--max-concurrent 1", |command| {
            command.env("LLAMACPP_BASE_URL", url)
        });
        let client = tokio::spawn(gateway.call(ask(json!({ "stream": stream }))).answer());
        let (mut connection, _) = silent_model.accept().await.unwrap();
        connection.read_u8().await.unwrap();

        client.abort();
        let closed = tokio::time::timeout(Duration::from_secs(30), connection.read_to_end(&mut Vec::new())).await;
        assert!(closed.is_ok(), "the model's connection stayed open");
        eventually("it is counted", async || gateway.counts(r#"structured_calls_total{outcome="cancelled"} 1"#).await)
            .await;
        let validation = json!({ "json_schema": {}, "data": 1 });
        eventually("the slot is free", async || gateway.post("/v1/validate", &validation).answer().await.status == 200)
            .await;
    }
}

#[cfg(unix)]
mod signals {
    use std::process::Command;

    use super::super::{AN_HOUR, slow};
    use super::*;

    async fn terminate(gateway: &Gateway) {
        let kill = format!("kill -TERM {}", gateway.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        eventually("it says that it is stopping", async || gateway.log().contains("Finishing")).await;
    }

    async fn exit_code(mut gateway: Gateway) -> Option<i32> {
        eventually("it exits", async || gateway.process.try_wait().unwrap().is_some()).await;
        gateway.process.wait().unwrap().code()
    }

    #[tokio::test]
    async fn sigterm_finishes_the_requests_in_flight_and_takes_no_more() {
        let mock = slow(Duration::from_secs(3));
        let gateway = Gateway::start(&mock, "");
        let [plain, streamed] =
            [false, true].map(|stream| tokio::spawn(gateway.call(ask(json!({ "stream": stream }))).answer()));
        let address = gateway.url.trim_start_matches("http://");
        let _idle = tokio::net::TcpStream::connect(address).await.unwrap();
        eventually("both reach the model", async || mock.requests().len() == 2).await;

        terminate(&gateway).await;
        assert!(gateway.get("/health").send().await.unwrap_err().is_connect());
        assert_eq!(plain.await.unwrap().ok()["data"]["age"], 36);
        assert_eq!(streamed.await.unwrap().events().pop().unwrap().1["data"]["age"], 36);
        assert_eq!(exit_code(gateway).await, Some(0));
    }

    #[tokio::test]
    async fn a_second_signal_stops_it_at_once() {
        let mock = slow(AN_HOUR);
        let gateway = Gateway::start(&mock, "");
        let _client = tokio::spawn(gateway.call(ask(json!({}))).send());
        eventually("the call reaches the model", async || mock.requests().len() == 1).await;
        terminate(&gateway).await;
        terminate(&gateway).await;
        assert_eq!(exit_code(gateway).await, Some(1));
    }
}

#[test]
fn an_address_that_cannot_be_used_names_the_fix() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let sandbox = crate::sandbox::Sandbox::asking(&super::slow(super::AN_HOUR));
    sandbox.run(&format!("serve --listen localhost:{port}")).ends(2, &format!("127.0.0.1:{port} (--listen)"));
    sandbox.run("serve --listen 8080").ends(2, "such as 127.0.0.1:8080");
}

//! Accepts connections until a signal comes, then lets the requests in flight finish.
//!
//! `axum::serve` sets no timer, so it would hold a silent connection for ever.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;

use crate::exit::Exit;
use crate::terminal;

/// How long a connection may wait for a request's headers. Longer than the 60 s for which load balancers commonly
/// keep one, so that they close it first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// How long a client may leave a response unread.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Each connection's buffer, which the headers must fit in.
const BUFFER_BYTES: usize = 64 << 10;
/// Connections that may wait to be accepted. The usual 128 would drop part of a burst.
const BACKLOG: u32 = 4096;

/// Past `max_connections`, new ones wait to be accepted. After the signal, requests have `grace_period` to finish.
pub(super) async fn serve(
    address: SocketAddr,
    routes: Router,
    max_connections: usize,
    grace_period: Duration,
) -> io::Result<Exit> {
    // A call takes two descriptors, and many systems allow 1,024 until asked for more.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let mut listener = listen(address)?;
    let mut signals = Signals::new()?;
    terminal::note(format_args!("The gateway and its playground are at http://{}", listener.local_addr()?));

    let mut http = http1::Builder::new();
    let connections = GracefulShutdown::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT).max_buf_size(BUFFER_BYTES);
    let permits = Arc::new(Semaphore::new(max_connections));
    loop {
        let accept = async {
            let permit = permits.clone().acquire_owned().await;
            let (socket, _) = Listener::accept(&mut listener).await;
            (permit, socket)
        };
        let (permit, socket) = tokio::select! {
            accepted = accept => accepted,
            () = signals.next() => break,
        };
        let _ = socket.set_nodelay(true);
        let service = TowerToHyperService::new(routes.clone());
        let mut socket = TimeoutWriter::new(socket);
        socket.set_timeout(Some(WRITE_TIMEOUT));
        let connection = connections.watch(http.serve_connection(TokioIo::new(Box::pin(socket)), service));
        tokio::spawn(async move {
            let _permit = permit;
            connection.await
        });
    }

    drop(listener);
    terminal::note("Finishing the requests in flight. A second signal drops them.");
    Ok(tokio::select! {
        _ = tokio::time::timeout(grace_period, connections.shutdown()) => Exit::Success,
        () = signals.next() => Exit::Failure,
    })
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // It lets a restart take the port at once. On Windows it would let two servers share one.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// SIGTERM and SIGINT.
#[cfg(unix)]
struct Signals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl Signals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        futures_lite::future::or(terminate.recv(), interrupt.recv()).await;
    }
}

/// Ctrl-C.
#[cfg(windows)]
struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}

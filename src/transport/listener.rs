//! Accepts connections, and drains them when the server is told to stop.

use std::{
    convert::Infallible,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use super::{
    http::{Chain, Connection, Connections, Edge, WriteTimeout, network_of},
    mcp::{self, Mcp},
    oauth, ops, plain,
};
use crate::{config::Problem, gate::Gate};

/// The most that a request's line and headers may take. Tokens with many groups reach 30 KB.
const LARGEST_HEAD: usize = 64 << 10;

/// An open HTTP port, from [`Server::bind`](crate::Server::bind).
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    chain: Arc<Chain>,
    mcp: Arc<Mcp>,
    /// The server lives as long as its listener does.
    _owner: Box<dyn Send + Sync>,
}

impl Listener {
    pub(crate) async fn bind(
        gate: Arc<Gate>,
        address: SocketAddr,
        owner: Box<dyn Send + Sync>,
    ) -> Result<Self, Problem> {
        let refuse = |error| {
            Problem::new(format!("Cannot listen on {address}: {error}."))
                .help("Choose another port with PORT, http.listen or `--http ADDR`.")
        };
        let socket = TcpListener::bind(address).await.map_err(refuse)?;
        let address = socket.local_addr().map_err(refuse)?;
        let snapshot = gate.snapshot();
        let (most, wanted) = (snapshot.most_connections, snapshot.settings().http.connections.max);
        if most < wanted.get() {
            tracing::warn!(
                "The limit on open files leaves room for {most} connections, and \
                 http.connections.max is {wanted}. Raise `ulimit -n` to have them all."
            );
        }
        let mcp = Arc::new(Mcp::new(&gate));
        let routes = [mcp::routes(&mcp), plain::routes(), oauth::routes(), ops::routes(&mcp)];
        let (edge, routes) =
            (Arc::new(Edge::new(gate, address)), routes.into_iter().flatten().collect());
        Ok(Self { socket, address, chain: Arc::new(Chain { edge, routes }), mcp, _owner: owner })
    }

    /// The address that was opened, with its real port where 0 was asked for.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `shutdown` completes. Then it stops accepting, and gives the calls in flight
    /// `http.connections.drain` to finish.
    pub async fn serve(self, shutdown: impl Future<Output = ()> + Send) {
        let (edge, mcp, mut table) = (&self.chain.edge, &self.mcp, Connections::default());
        let (mut shutdown, mut upkeep) = (pin!(shutdown), pin!(mcp.sessions.keep_up()));
        let mut tasks = JoinSet::new();
        loop {
            let accepted = tokio::select! {
                () = &mut shutdown => break,
                () = &mut upkeep => break,
                Some(_) = tasks.join_next() => {
                    edge.connections.fetch_sub(1, Ordering::Relaxed);
                    continue;
                }
                accepted = self.socket.accept() => accepted,
            };
            let most = edge.gate.snapshot().most_connections;
            match accepted
                .map(|(stream, peer)| (stream, peer, table.admit(network_of(peer.ip()), most)))
            {
                Ok((stream, peer, Some(connection))) => {
                    edge.connections.fetch_add(1, Ordering::Relaxed);
                    let (chain, closing) = (Arc::clone(&self.chain), mcp.closing.clone());
                    tasks.spawn(converse(chain, closing, stream, peer, connection));
                }
                Ok(_) => edge.gate.metrics.count_refusal("connections"),
                Err(error) => {
                    // Most likely out of file descriptors, which takes a moment to pass.
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }

        drop(self.socket);
        mcp.closing.cancel();
        let finished = async {
            while tasks.join_next().await.is_some() {}
            mcp.detached.close();
            mcp.detached.wait().await;
        };
        let drain = edge.gate.snapshot().settings().http.connections.drain.0;
        if tokio::time::timeout(drain, finished).await.is_err() {
            tracing::warn!("calls were still in flight after http.connections.drain");
        }
        tasks.shutdown().await;
        edge.gate.snapshot().sinks.flush().await;
    }
}

async fn converse(
    chain: Arc<Chain>,
    closing: CancellationToken,
    stream: TcpStream,
    peer: SocketAddr,
    state: Arc<Connection>,
) {
    let timeout = chain.edge.gate.snapshot().settings().http.connections.timeout.0;
    stream.set_nodelay(true).ok();
    let mut socket = WriteTimeout::new(stream, timeout);
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(chain.answer(&state, peer.ip(), request).await)
    });
    {
        // The time for a request's head also runs while the connection is idle.
        let conversation = (http1::Builder::new().timer(TokioTimer::new()))
            .header_read_timeout(timeout)
            .max_buf_size(LARGEST_HEAD)
            .serve_connection(TokioIo::new(&mut socket), service);
        let mut conversation = pin!(conversation);
        tokio::select! {
            biased;
            _ = &mut conversation => {}
            () = state.evicted.cancelled() => return,
            () = closing.cancelled() => {
                conversation.as_mut().graceful_shutdown();
                conversation.await.ok();
                return;
            }
        }
    }
    // Closing a socket with unread input resets it, and the client would lose a refusal that was
    // sent before its body had all arrived.
    let linger = async {
        socket.shutdown().await?;
        tokio::io::copy(&mut (&mut socket).take(64 << 20), &mut tokio::io::sink()).await
    };
    state.evicted.run_until_cancelled(tokio::time::timeout(Duration::from_secs(2), linger)).await;
}

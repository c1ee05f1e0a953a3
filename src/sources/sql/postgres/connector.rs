//! Puts each new connection through TLS, as `sslmode` says, and then through a [`Sieve`].
//!
//! The driver lets a connection be wrapped only as TLS. So it is told to require TLS with no
//! negotiation, and the negotiation is done here.

use std::{
    io,
    sync::{Arc, atomic::AtomicUsize},
};

use bytes::BytesMut;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_postgres::{
    Config, Socket,
    config::{Host, SslMode, SslNegotiation},
    tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::either::Either;

use super::sieve::Sieve;

type Rustls = <MakeRustlsConnect as MakeTlsConnect<Socket>>::TlsConnect;
type Stream = Sieve<Either<Socket, <Rustls as TlsConnect<Socket>>::Stream>>;

/// A query with room for more raises this.
const LONGEST_ROW_AT_FIRST: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Connector {
    tls: MakeRustlsConnect,
    /// Absent where the driver negotiates, and comes here only for TLS.
    mode: Option<SslMode>,
    /// Of a row on the wire, on every connection.
    pub(super) longest_row: Arc<AtomicUsize>,
}

/// The making of one connection.
pub(super) struct Handshake {
    tls: Rustls,
    mode: Option<SslMode>,
    longest_row: Arc<AtomicUsize>,
}

impl Connector {
    /// Takes the negotiation over from `server`, unless a host has no name, which the driver needs
    /// for TLS.
    pub(super) fn new(tls: MakeRustlsConnect, server: &mut Config) -> Self {
        let hosts = server.get_hosts();
        let negotiates = !hosts.is_empty()
            && hosts.iter().all(|host| matches!(host, Host::Tcp(_)))
            && server.get_ssl_negotiation() == SslNegotiation::Postgres;
        let mode = negotiates.then(|| server.get_ssl_mode());
        if negotiates {
            server.ssl_mode(SslMode::Require).ssl_negotiation(SslNegotiation::Direct);
        }
        Self { tls, mode, longest_row: Arc::new(LONGEST_ROW_AT_FIRST.into()) }
    }
}

impl MakeTlsConnect<Socket> for Connector {
    type Stream = Stream;
    type TlsConnect = Handshake;
    type Error = <MakeRustlsConnect as MakeTlsConnect<Socket>>::Error;

    fn make_tls_connect(&mut self, host: &str) -> Result<Handshake, Self::Error> {
        let tls = MakeTlsConnect::<Socket>::make_tls_connect(&mut self.tls, host)?;
        Ok(Handshake { tls, mode: self.mode, longest_row: Arc::clone(&self.longest_row) })
    }
}

impl TlsConnect<Socket> for Handshake {
    type Stream = Stream;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Stream>>;

    fn connect(self, mut socket: Socket) -> Self::Future {
        Box::pin(async move {
            let encrypts = match self.mode {
                None => true,
                Some(SslMode::Disable) => false,
                Some(SslMode::Prefer) => offers_tls(&mut socket).await?,
                Some(_) if offers_tls(&mut socket).await? => true,
                Some(_) => return Err(io::Error::other("server does not support TLS")),
            };
            let stream = match encrypts {
                true => Either::Right(self.tls.connect(socket).await?),
                false => Either::Left(socket),
            };
            Ok(Sieve::new(stream, self.longest_row))
        })
    }
}

/// Reads one byte and no more, so that nothing sent in the clear passes for encrypted.
async fn offers_tls(socket: &mut Socket) -> io::Result<bool> {
    let mut request = BytesMut::new();
    postgres_protocol::message::frontend::ssl_request(&mut request);
    socket.write_all(&request).await?;
    Ok(socket.read_u8().await? == b'S')
}

impl TlsStream for Stream {
    fn channel_binding(&self) -> ChannelBinding {
        match &self.stream {
            Either::Left(_) => ChannelBinding::none(),
            Either::Right(tls) => tls.channel_binding(),
        }
    }
}

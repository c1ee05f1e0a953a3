//! Requests to an ArcGIS service: bounded, cached, and with its errors turned into ours.

use std::{sync::Arc, time::Duration};

use indexmap::IndexMap;
use moka::{policy::EvictionPolicy, sync::Cache};
use reqwest::{
    Method,
    header::{CONTENT_TYPE, HeaderMap, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{
    config::{Problem, Purpose, gis::GisSettings, settings::CacheSettings},
    model::Error,
    shares::{Held, Queue, Share, compute},
    sources::{
        HttpSource,
        http::{Reply, Request, retry_after},
    },
};

/// Servers and their proxies answer a longer GET with 404 or 413.
const LONGEST_URL: usize = 2000;
const LARGEST_REPLY: usize = 32 << 20;
/// About how many times its text a reply takes as typed rows and coordinates.
const PARSED: usize = 3;

pub(super) type Parameters = Vec<(&'static str, String)>;

pub(in crate::providers::gis) struct Service {
    http: HttpSource,
    timeout: Duration,
    queue: Queue,
    replies: Cache<String, Arc<Body>>,
}

/// A reply's body, and the share that it counts against.
struct Body {
    bytes: Vec<u8>,
    _held: Held,
}

pub(super) enum Failure {
    /// The service is up and did not like the request, so another way of asking may work.
    Rejected(Error),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<Failure> for Error {
    fn from((Failure::Rejected(error) | Failure::Other(error)): Failure) -> Self {
        error
    }
}

impl Service {
    pub(in crate::providers::gis) fn new(
        url: &Url,
        settings: &GisSettings,
        cache: &CacheSettings,
    ) -> Result<Self, Problem> {
        let token = settings.token.as_ref().map(|token| token.expose_secret().trim());
        let header = token.filter(|token| !token.is_empty()).map(|token| {
            ("X-Esri-Authorization".to_owned(), SecretString::from(format!("Bearer {token}")))
        });
        let headers: IndexMap<_, _> = header.into_iter().collect();

        // A URL that was copied from a browser may ask for another format.
        let mut base = url.clone();
        base.query_pairs_mut().clear().extend_pairs(url.query_pairs().filter(|it| it.0 != "f"));

        // With each reply weighing at least its share of the bytes, one capacity holds both limits.
        let bytes = cache.bytes.get();
        let share = bytes.checked_div(cache.entries);
        let replies = Cache::builder()
            .max_capacity(share.map_or(0, |_| bytes.into()))
            .weigher(move |key: &String, body: &Arc<Body>| {
                u32::try_from(key.len() + body.bytes.len())
                    .unwrap_or(u32::MAX)
                    .max(share.unwrap_or(1))
            })
            .eviction_policy(EvictionPolicy::lru())
            .time_to_live(cache.ttl.0);
        Ok(Self {
            // The queue is kept here, so that the time in it is no part of `gis.timeout`.
            http: HttpSource::new("ArcGIS", base, &headers, usize::MAX, Purpose::Serve)?,
            timeout: settings.timeout.0,
            queue: Queue::new(settings.concurrency.get()),
            replies: replies.build(),
        })
    }

    /// The reply at `path` under the service, and its size. Only one that parses is cached.
    pub(super) async fn get<T: DeserializeOwned + Send + 'static>(
        &self,
        path: &str,
        parameters: &[(&str, String)],
    ) -> Result<(T, usize), Failure> {
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(parameters)
            .append_pair("f", "json")
            .finish();
        let key = format!("{path}?{form}");
        if let Some(body) = self.replies.get(&key) {
            return compute(body.bytes.len(), move || parse(&body.bytes)).await;
        }
        let reply = self.send(self.request(path, &key, form)?).await?;
        let size = reply.body.len();
        let read = move || check(&reply).and_then(|()| Ok((parse(&reply.body)?, reply.body)));
        let (parsed, mut bytes) = compute(size, read).await?;
        // What is kept serves everyone. With no room for it, the service is asked again.
        if let Ok(held) = Share::current().server().hold(key.len() + bytes.len()) {
            bytes.shrink_to_fit();
            self.replies.insert(key, Arc::new(Body { bytes, _held: held }));
        }
        Ok(parsed)
    }

    fn request(&self, path: &str, with_query: &str, form: String) -> Result<Request, Error> {
        let (url, mut headers) = (self.http.url(with_query)?, HeaderMap::new());
        if url.as_str().len() <= LONGEST_URL {
            return Ok(Request { method: Method::GET, url, headers, body: None, writes: false });
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        let (url, body) = (self.http.url(path)?, Some(form.into()));
        Ok(Request { method: Method::POST, url, headers, body, writes: false })
    }

    async fn send(&self, request: Request) -> Result<Reply, Error> {
        let _slot = self.queue.enter(&Share::current()).await;
        let reply = tokio::time::timeout(self.timeout, self.http.send(request, LARGEST_REPLY));
        reply.await.map_err(|_| {
            let waited = humantime::format_duration(self.timeout);
            Error::failed(format!(
                "ArcGIS did not answer in {waited}. Ask for less, or retry later."
            ))
        })?
    }
}

/// The reply, and its size.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<(T, usize), Failure> {
    let _parsed = Share::current().hold(body.len() * PARSED)?;
    serde_json::from_slice(body).map(|it| (it, body.len())).map_err(|error| {
        // The error's own text may quote the reply.
        tracing::warn!(kind = ?error.classify(), column = error.column(), "unreadable ArcGIS reply");
        Failure::Rejected(Error::failed(
            "ArcGIS sent something other than the JSON expected. Retry later. If it lasts, the \
             server's owner should check that gis.arcgis is a FeatureServer or MapServer.",
        ))
    })
}

/// An error comes as an HTTP status, or inside a 200. Its words go to the log and never to the
/// caller, since they may name hidden fields.
fn check(reply: &Reply) -> Result<(), Failure> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Outcome {
        error: Value,
    }
    let Outcome { error } = serde_json::from_slice(&reply.body).unwrap_or_default();
    if error.is_null() && reply.status.is_success() {
        return Ok(());
    }
    let code = error["code"].as_i64().unwrap_or(reply.status.as_u16().into());
    let said = error.to_string();
    tracing::warn!(code, said = &said[..said.floor_char_boundary(500)], "ArcGIS gave an error");
    let failed = |message: &str| Failure::Other(Error::failed(format!("ArcGIS {message}")));
    Err(match code {
        429 => {
            let wait = retry_after(&reply.headers).or_else(|| wait_in(&said));
            let wait = wait.unwrap_or(Duration::from_secs(60));
            Error::rate_limited("ArcGIS has had too many requests.", wait).into()
        }
        499 => failed("needs a token (499). The server's owner must set gis.token (ARCGIS_TOKEN)."),
        498 | 401 | 403 => failed(&format!(
            "refused the token ({code}). The server's owner must set a valid gis.token (ARCGIS_TOKEN)."
        )),
        502..=504 => failed(&format!("is unavailable ({code}). Retry later.")),
        _ => Failure::Rejected(Error::failed(format!(
            "ArcGIS refused the request ({code}). Try a simpler query, or retry later. The server's \
             log has the details."
        ))),
    })
}

/// Reads "Retry after 60 sec."
fn wait_in(text: &str) -> Option<Duration> {
    let text = text.to_lowercase();
    let (_, rest) = text.split_once("retry after ")?;
    let seconds: u32 = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    Some(Duration::from_secs(seconds.into()))
}

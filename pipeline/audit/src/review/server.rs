//! Serves the page on loopback, under a secret path that other pages and other users cannot guess.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tiny_http::{Header, Method, Request, Response};

use super::session::Session;

const MAX_BODY_BYTES: u64 = 64 << 10;

type Content = (&'static str, Vec<u8>);

pub struct Server {
    http: tiny_http::Server,
    root: String,
}

impl Server {
    pub fn bind(port: u16) -> Result<Self> {
        let http = tiny_http::Server::http(("127.0.0.1", port))
            .map_err(|error| anyhow!("cannot listen on port {port}: {error}"))?;
        let mut secret = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut secret)?;
        Ok(Self { http, root: format!("/{:032x}/", u128::from_le_bytes(secret)) })
    }

    pub fn address(&self) -> String {
        format!("http://{}{}", self.http.server_addr(), self.root)
    }

    pub fn serve(&self, mut session: Session) -> Result<()> {
        loop {
            let mut request = self.http.recv()?;
            let (status, (kind, body)) = match self.own_path(&request) {
                None => (403, ("text/plain", b"Open the address that lsi-audit printed.".to_vec())),
                Some(path) => answer(&mut session, &path, &mut request).map_or_else(
                    |error| (400, ("text/plain", format!("{error:#}").into())),
                    |content| (200, content),
                ),
            };
            let headers = [
                ("Content-Type", kind),
                ("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"),
                ("X-Content-Type-Options", "nosniff"),
            ];
            let headers =
                headers.map(|(name, value)| Header::from_bytes(name, value).expect("these are ASCII"));
            // A page that has moved on no longer wants its pictures.
            request
                .respond(Response::new(status.into(), headers.into(), &body[..], Some(body.len()), None))
                .ok();
        }
    }

    /// The path under the secret root, unless another site sent the request.
    fn own_path(&self, request: &Request) -> Option<String> {
        let header = |name: &'static str| {
            request
                .headers()
                .iter()
                .find(|header| header.field.equiv(name))
                .map(|header| header.value.as_str())
        };
        let is_own =
            *request.method() == Method::Get || header("Origin")?.strip_prefix("http://")? == header("Host")?;
        request.url().strip_prefix(&self.root).filter(|_| is_own).map(str::to_owned)
    }
}

fn answer(session: &mut Session, path: &str, request: &mut Request) -> Result<Content> {
    match (request.method().clone(), &path.split('/').collect::<Vec<_>>()[..]) {
        (Method::Get, [""]) => Ok(("text/html; charset=utf-8", include_bytes!("page.html").into())),
        (Method::Get, ["page.css"]) => Ok(("text/css", include_bytes!("page.css").into())),
        (Method::Get, ["page.js"]) => Ok(("text/javascript", include_bytes!("page.js").into())),
        (Method::Get, ["summary"]) => json(&session.summary()),
        (Method::Get, ["episode", round, row]) => json(&session.episode(round.parse()?, row.parse()?)?),
        (Method::Get, [kind @ ("frame" | "map" | "zoomed"), round, row]) => {
            Ok(("image/png", session.picture(kind, round.parse()?, row.parse()?)?))
        }
        (Method::Post, ["items"]) => json(&session.items(&body(request)?)),
        (Method::Post, ["verdict"]) => json(&session.judge(&body(request)?)?),
        _ => bail!("there is no such page"),
    }
}

fn json(value: &impl Serialize) -> Result<Content> {
    Ok(("application/json", serde_json::to_vec(value)?))
}

fn body<T: DeserializeOwned>(request: &mut Request) -> Result<T> {
    serde_json::from_reader(request.as_reader().take(MAX_BODY_BYTES))
        .context("the request is malformed, or over 64 KiB")
}

//! A web server on loopback that serves a folder, well or badly.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Behaviour {
    pub ignores_ranges: bool,
    /// S3's code with which it answers 403 for what it lacks.
    pub refuses_with: Option<&'static str>,
    /// Further lines of a successful answer, each starting with a line break.
    pub headers: &'static str,
    /// The lines of every request so far.
    pub heard: Vec<String>,
    /// Once this many more bytes of files have gone out, every answer breaks off.
    pub cut_after: Option<usize>,
    /// Bytes of files that have gone out.
    pub sent: usize,
}

pub struct Web {
    pub url: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
}

impl Web {
    pub fn serve(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), behaviour: Arc::default() };
        let behaviour = web.behaviour.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines: Vec<String> = BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .collect();
                if !lines.is_empty() {
                    stream.write_all(&answer(&folder, &lines, &mut behaviour.lock().unwrap())).ok();
                }
            }
        });
        web
    }
}

fn answer(folder: &std::path::Path, request: &[String], behaviour: &mut Behaviour) -> Vec<u8> {
    let path = request[0].split(' ').nth(1).unwrap();
    let head = |status: &str, length: usize| {
        format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n").into_bytes()
    };
    behaviour.heard.extend_from_slice(request);
    let Ok(bytes) = std::fs::read(folder.join(&path[1..])) else {
        let Some(code) = behaviour.refuses_with else { return head("404 Not Found", 0) };
        let body = if request[0].starts_with("HEAD") {
            String::new()
        } else {
            format!("<Error><Code>{code}</Code></Error>")
        };
        return [head("403 Forbidden", body.len()), body.into_bytes()].concat();
    };
    let range = request
        .iter()
        .find_map(|line| line.strip_prefix("range: bytes=")?.split('-').next()?.parse::<usize>().ok());
    let (status, mut body) = match range.filter(|_| !behaviour.ignores_ranges) {
        Some(start) => (
            format!(
                "206 Partial Content\r\nContent-Range: bytes {start}-{}/{}",
                bytes.len() - 1,
                bytes.len()
            ),
            &bytes[start..],
        ),
        None => ("200 OK".to_owned(), &bytes[..]),
    };
    let head = head(&format!("{status}{}", behaviour.headers), body.len());
    if request[0].starts_with("HEAD") {
        return head;
    }
    if path.starts_with("/files/") {
        if let Some(left) = &mut behaviour.cut_after {
            body = &body[..body.len().min(*left)];
            *left -= body.len();
        }
        behaviour.sent += body.len();
    }
    [&head[..], body].concat()
}

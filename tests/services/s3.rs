use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::{Lab, files_under, succeeded};
use crate::wait_until;

const KEY: &str = "TESTKEY4LSI";
const SECRET: &str = "only-for-this-test";
const URL: &str = "s3://lab/shared/labels";

/// SeaweedFS, with one bucket that one key opens.
struct Server {
    process: Child,
    port: u16,
    _folder: Lab,
}

impl Server {
    fn start() -> Self {
        let folder = Lab::empty();
        let identity = json!({ "name": "lab", "credentials": [{ "accessKey": KEY, "secretKey": SECRET }], "actions": ["Admin", "Read", "Write"] });
        folder.write("s3.json", json!({ "identities": [identity] }).to_string());
        let names = ["s3.port", "filer.port", "master.port", "volume.port"]
            .map(|name| [name.to_owned(), format!("{name}.grpc")])
            .concat();
        let free: Vec<_> = names.iter().map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let ports: Vec<u16> =
            free.into_iter().map(|listener| listener.local_addr().unwrap().port()).collect();
        let mut command = Command::new("weed");
        command.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]);
        command.args([
            "-master.telemetry=false",
            "-master.electionTimeout=1s",
            "-master.volumeSizeLimitMB=100",
            "-volume.max=40",
        ]);
        command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
        command.args(names.iter().zip(&ports).map(|(name, port)| format!("-{name}={port}")));
        let process = command
            .current_dir(folder.path(""))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("`weed` is on the PATH");
        let server = Self { process, port: ports[0], _folder: folder };

        // A bucket is a folder of the filer's.
        wait_until(|| {
            let (mut answer, request) =
                (String::new(), "POST /buckets/lab/ HTTP/1.0\r\nContent-Length: 0\r\n\r\n");
            let ask = |mut filer: TcpStream| {
                filer.write_all(request.as_bytes()).and_then(|()| filer.read_to_string(&mut answer))
            };
            TcpStream::connect(("127.0.0.1", ports[2])).and_then(ask).is_ok() && answer.contains(" 201 ")
        });
        wait_until(|| TcpStream::connect(("127.0.0.1", server.port)).is_ok());
        server
    }

    fn lsi(&self, lab: &Lab, words: &[&str], [key, secret]: [&str; 2]) -> Output {
        let mut command = lab.command(&[words, &["--json"]].concat());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port));
        let output =
            command.env("AWS_ACCESS_KEY_ID", key).env("AWS_SECRET_ACCESS_KEY", secret).output().unwrap();
        let said = String::from_utf8([&output.stdout[..], &output.stderr].concat()).unwrap();
        assert!(!said.contains(key) && !said.contains(secret), "{said}");
        output
    }

    #[track_caller]
    fn json(&self, lab: &Lab, words: &[&str]) -> Value {
        serde_json::from_str(&succeeded(self.lsi(lab, words, [KEY, SECRET]))).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
fn artifacts_go_through_s3_and_its_keys_go_nowhere() {
    let (server, lab, other, third) = (Server::start(), Lab::tiny(), Lab::tiny(), Lab::tiny());
    // Its weights are large enough to go up in several parts.
    let settings = ["tiny.toml", "train-agent.model.deter=1024"];
    let run = lab.run(&settings);
    assert!(run.folder("train-agent").join("weights.safetensors").metadata().unwrap().len() > 11 << 20);
    let id = run.id("train-agent");
    assert!(server.json(&lab, &["push", URL, id])["files"].as_u64() > Some(50));
    assert_eq!(server.json(&lab, &["push", URL, id])["files"], 0);

    for wrong in [[KEY, "not-the-secret"], ["NOTTHEKEY", SECRET]] {
        let refused = server.lsi(&other, &["pull", URL, id], wrong);
        assert!(!refused.status.success() && String::from_utf8(refused.stderr).unwrap().contains("403"));
    }
    assert_eq!(server.json(&other, &["pull", URL, &id[..12]])["id"], id);
    other.text(&["verify"]);
    assert_eq!(other.run(&settings).not_cached(), "evaluate");

    let swept = server.json(&third, &[&["sweep", "--remote", URL], &settings[..]].concat());
    assert_eq!(
        (swept["runs"][0]["stages"][10]["id"].as_str(), third.count("embed")),
        (Some(run.id("evaluate")), 0)
    );
    for file in [&lab, &other, &third].into_iter().flat_map(|lab| files_under(&lab.path("data"))) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(!text.contains(KEY) && !text.contains(SECRET), "{}", file.display());
    }
}

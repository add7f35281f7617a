//! A folder, an S3 bucket or a web server as named objects. Credentials go no further than this file.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Once};
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use futures::StreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::buffered::BufWriter;
use object_store::http::HttpBuilder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::prefix::PrefixStore;
use object_store::{
    ClientOptions, GetOptions, GetRange, GetResult, ObjectStore, ObjectStoreExt, RetryConfig,
};
use tokio::io::AsyncWriteExt;
use tokio::runtime::Runtime;
use url::Url;

const CREDENTIALS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// For one request. A download that takes longer carries on in the next.
const REQUEST_TIME: Duration = Duration::from_secs(600);
/// For a listing or a record.
const LARGEST_SMALL_OBJECT: usize = 64 << 20;

pub(crate) struct Objects {
    store: Arc<dyn ObjectStore>,
    runtime: Runtime,
    refusal_warning: Once,
    /// Holds no credential.
    pub place: String,
}

impl Objects {
    pub fn open(place: &str, to_write: bool) -> Result<Self> {
        let (retry, options) = (
            RetryConfig { max_retries: 4, ..RetryConfig::default() },
            ClientOptions::new().with_allow_http(true).with_timeout(REQUEST_TIME),
        );
        let store: Arc<dyn ObjectStore> = match place.contains("://").then(|| plain_url(place)).transpose()? {
            None => Arc::new(folder(Path::new(place), to_write)?),
            Some(url) => match url.scheme() {
                "file" => Arc::new(folder(
                    &url.to_file_path().map_err(|()| anyhow!("{place} is no folder's URL"))?,
                    to_write,
                )?),
                "http" | "https" if to_write => bail!(
                    "{place} is a web server, which can only be pulled from\nhint: push to the folder that it serves"
                ),
                "http" | "https" => Arc::new(
                    HttpBuilder::new()
                        .with_url(place)
                        .with_retry(retry)
                        .with_client_options(options)
                        .build()?,
                ),
                "s3" => {
                    // Without keys the client would go and ask the cloud's metadata service for some.
                    let is_anonymous = CREDENTIALS[..2].iter().all(|name| std::env::var_os(name).is_none());
                    let builder =
                        AmazonS3Builder::from_env().with_skip_signature(is_anonymous).with_retry(retry);
                    let bucket = builder
                        .with_client_options(options)
                        .with_bucket_name(url.host_str().context("an s3:// URL needs a bucket")?);
                    Arc::new(PrefixStore::new(
                        bucket.build().map_err(redacted)?,
                        Key::from_url_path(url.path())?,
                    ))
                }
                other => {
                    bail!("a remote is a folder, or an s3://, http:// or https:// URL, and not {other}://")
                }
            },
        };
        Ok(Self { store, runtime: Runtime::new()?, refusal_warning: Once::new(), place: place.to_owned() })
    }

    pub fn size(&self, key: &str) -> Result<Option<u64>> {
        self.wait(async { Ok(self.found(self.store.head(&key.into()).await)?.map(|object| object.size)) })
    }

    pub fn read(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.wait(async {
            let (Some(object), mut bytes) = (self.found(self.store.get(&key.into()).await)?, Vec::new())
            else {
                return Ok(None);
            };
            ensure!(
                object.meta.size <= LARGEST_SMALL_OBJECT as u64,
                "{key} is over the limit of 64 MiB for a listing"
            );
            copy(object, &mut bytes).await?;
            Ok(Some(bytes))
        })
    }

    pub fn write(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        self.wait(async { Ok(self.store.put(&key.into(), bytes.into()).await.map(drop)?) })
    }

    /// Completes `file`, which holds the start of an object of this size, for as long as each try gets further.
    pub fn download(&self, key: &str, size: u64, file: &mut File) -> Result<()> {
        let mut furthest = file.metadata()?.len();
        while furthest < size {
            let result = self.wait(async {
                let rest = GetOptions::default().with_range(Some(GetRange::Offset(file.metadata()?.len())));
                let resumed =
                    if furthest > 0 { self.store.get_opts(&key.into(), rest).await.ok() } else { None };
                let object = match resumed {
                    Some(object) => object,
                    // Not every server takes ranges.
                    None => self
                        .found(self.store.get(&key.into()).await)?
                        .with_context(|| format!("{key} is missing"))?,
                };
                ensure!(
                    object.meta.size == size,
                    "{key} has {} bytes, and {size} are expected",
                    object.meta.size
                );
                file.set_len(object.range.start)?;
                copy(object, file).await
            });
            let length = file.metadata()?.len();
            if length <= furthest {
                return result;
            }
            furthest = length;
        }
        Ok(())
    }

    /// The object appears whole or not at all.
    pub fn upload(&self, key: &str, path: &Path) -> Result<()> {
        self.wait(async {
            let (mut file, mut object) = (
                tokio::fs::File::open(path).await?,
                BufWriter::new(self.store.clone(), key.into()).with_max_concurrency(2),
            );
            tokio::io::copy_buf(&mut tokio::io::BufReader::with_capacity(1 << 20, &mut file), &mut object)
                .await?;
            Ok(object.shutdown().await?)
        })
    }

    /// To whoever may not list a bucket, S3 answers 403 for an object that is not there.
    fn found<T>(&self, result: object_store::Result<T>) -> Result<Option<T>> {
        match result {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(object_store::Error::PermissionDenied { source, .. })
                if !blames_the_keys(&source.to_string()) =>
            {
                self.refusal_warning.call_once(|| {
                    eprintln!(
                        "note: {} answers 403, which is taken to mean that it lacks the object. If it is private, it needs keys",
                        self.place
                    )
                });
                Ok(None)
            }
            other => Ok(Some(other?)),
        }
    }

    fn wait<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.block_on(request).map_err(redacted).with_context(|| self.place.clone())
    }
}

/// Its errors never repeat the URL, which may hold a secret.
fn plain_url(place: &str) -> Result<Url> {
    let url = Url::parse(place).context("the remote is no valid URL")?;
    ensure!(
        url.username().is_empty() && url.password().is_none() && url.query().is_none(),
        "the remote's URL holds a user, a password or a query\nhint: S3's keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    );
    Ok(url)
}

fn folder(path: &Path, to_write: bool) -> Result<LocalFileSystem> {
    if to_write {
        std::fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    ensure!(path.is_dir(), "there is no folder {}", path.display());
    Ok(LocalFileSystem::new_with_prefix(path)?)
}

/// S3 gives a code with each refusal that has a body. Only `AccessDenied` can stand for a missing object.
fn blames_the_keys(refusal: &str) -> bool {
    refusal.contains("<Code>") && !refusal.contains("<Code>AccessDenied</Code>")
}

async fn copy(object: GetResult, to: &mut impl Write) -> Result<()> {
    let (mut left, mut chunks) = (object.range.end - object.range.start, object.into_stream());
    while let Some(chunk) = chunks.next().await.transpose()? {
        left = left.checked_sub(chunk.len() as u64).context("the remote sent more than it announced")?;
        to.write_all(&chunk)?;
    }
    Ok(())
}

/// S3 repeats a key that it refuses. The library's own message holds its causes already.
fn redacted(error: impl Into<Error>) -> Error {
    let secrets =
        CREDENTIALS.iter().filter_map(|name| std::env::var(name).ok()).filter(|secret| !secret.is_empty());
    Error::msg(secrets.fold(error.into().to_string(), |message, secret| message.replace(&secret, "***")))
}

//! Models on huggingface.co, kept beside the cache of `transformers`, whose copies serve too.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use hf_hub::Cache;
use hf_hub::api::sync::ApiBuilder;

/// Whether `owner/model` is more likely meant than a file that is missing.
pub fn is_name(text: &str) -> bool {
    let is_file = Path::new(text)
        .extension()
        .is_some_and(|ending| ["pth", "pt", "safetensors"].iter().any(|known| ending == *known));
    !is_file
        && matches!(text.split('/').collect::<Vec<_>>()[..], [owner, _] if !owner.is_empty() && !owner.starts_with(['.', '~']))
}

/// One file of a model. `None` if it is not on this machine and may not be downloaded.
pub fn file(model: &str, name: &str, may_download: bool) -> Result<Option<PathBuf>> {
    let cache = Cache::from_env();
    let own = cache.path().with_file_name("ls-imagine").join(model).join(name);
    let found = own.is_file().then(|| own.clone()).or_else(|| cache.model(model.to_owned()).get(name));
    if found.is_some() || !may_download {
        return Ok(found);
    }
    eprintln!("downloading {name} of {model}");
    download(&cache, model, name, &own)
        .with_context(|| format!("`{model}` is not a file or folder, and its {name} cannot be downloaded"))?;
    Ok(Some(own))
}

/// A plain request: hf-hub's own download needs headers on ranged replies that mirrors leave out.
fn download(cache: &Cache, model: &str, name: &str, to: &Path) -> Result<()> {
    let url = ApiBuilder::from_env().build()?.model(model.to_owned()).url(name);
    let mut request =
        ureq::builder().timeout_read(Duration::from_secs(300)).try_proxy_from_env(true).build().get(&url);
    if let Some(token) = cache.token() {
        request = request.set("Authorization", &format!("Bearer {token}"));
    }
    let (mut body, folder) = (request.call()?.into_reader(), to.parent().context("a file has a folder")?);
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut body, &mut file)?;
    file.as_file().sync_all()?;
    Ok(file.persist(to).map(drop)?)
}

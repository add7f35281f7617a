//! A place that artifacts are pushed to and pulled from. `docs/sharing.md` describes its layout.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use lsi_engine::{ArtifactId, Listing, Progress, Store, Wanted, check_format, check_name};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::objects::Objects;
use crate::{Moved, Parcel};

const TRANSFERS_AT_ONCE: usize = 8;
const KILOBYTE: u64 = 1000;

pub struct Remote {
    objects: Objects,
    transfers: ThreadPool,
}

fn file_key(file: &Wanted) -> String {
    format!("files/{}/{}", &file.hash[..2], file.hash)
}

fn listing_key(id: &ArtifactId) -> String {
    format!("listings/{id}.json")
}

impl Remote {
    pub fn open(place: &str, to_write: bool) -> Result<Self> {
        let transfers = ThreadPoolBuilder::new().num_threads(TRANSFERS_AT_ONCE).build()?;
        Ok(Self { objects: Objects::open(place, to_write)?, transfers })
    }

    /// Files go first and what points to them last, so a push that is cut off leaves nothing half there.
    /// With `again`, what the remote has is sent too.
    pub fn push(&self, parcel: &Parcel, again: bool) -> Result<Moved> {
        let (objects, files) = (&self.objects, parcel.files());
        let is_missing = |file: &Wanted| Ok(again || objects.size(&file_key(file))? != Some(file.bytes));
        let missing =
            self.each(files.keys().collect(), |file| is_missing(file).map(|is| is.then(|| file.clone())))?;
        let missing: Vec<Wanted> = missing.into_iter().flatten().collect();
        self.transfer("push", &missing, |file| objects.upload(&file_key(file), &files[file]))?;

        let is_new = self.each(parcel.members.iter().collect(), |(artifact, listing)| {
            let old = if again { None } else { self.listing(&artifact.id)? };
            let mut new = old.clone().unwrap_or_else(|| listing.clone());
            new.records.extend(listing.records.clone());
            if old.as_ref().is_none_or(|old| old.records != new.records) {
                objects.write(&listing_key(&artifact.id), serde_json::to_vec(&new)?)?;
            }
            Ok(old.is_none())
        })?;

        // A web server cannot be listed, so the short form of each id is a name too.
        let wholes = parcel
            .members
            .iter()
            .filter(|(artifact, _)| !artifact.is_part() || artifact.id == parcel.artifact().id);
        let mut pointers: BTreeMap<String, &ArtifactId> = BTreeMap::new();
        for (artifact, listing) in wholes {
            pointers.insert(format!("names/{}", artifact.id.short()), &artifact.id);
            pointers.extend(listing.records.iter().map(|(key, id)| (format!("keys/{key}"), id)));
        }
        pointers.extend(parcel.names.iter().map(|name| (format!("names/{name}"), &parcel.artifact().id)));
        self.each(pointers.into_iter().collect(), |(key, id)| {
            match if again { None } else { self.pointer(&key)? } {
                None => objects.write(&key, id.as_str().into()),
                Some(other) => {
                    if other != *id
                        && let Some(name) = key.strip_prefix("names/")
                    {
                        eprintln!(
                            "warning: on the remote, `{name}` stays the name of {}; --again moves it",
                            other.short()
                        );
                    }
                    Ok(())
                }
            }
        })?;
        Ok(Moved::new(&parcel.main().1, is_new.into_iter().filter(|is_new| *is_new).count(), &missing))
    }

    /// `reference` is a name, an id, or its first 12 characters. Ancestors that were not pushed are left out.
    pub fn pull(&self, store: &Store, reference: &str, with_lineage: bool) -> Result<Moved> {
        let (is_name, lowercase) = (check_name(reference).is_ok(), reference.to_ascii_lowercase());
        let id = match ArtifactId::try_from(lowercase.clone()) {
            Ok(id) => Some(id),
            Err(_) if is_name => self.pointer(&format!("names/{reference}"))?,
            Err(_) => self.pointer(&format!("names/{}", lowercase.get(..12).unwrap_or_default()))?,
        };
        let id = id.filter(|id| is_name || id.as_str().starts_with(&lowercase));
        let main = id.map(|id| self.listing(&id)).transpose()?.flatten().with_context(|| {
            format!(
                "{} has no artifact `{reference}`\nhint: give a name, or 12 characters of an id",
                self.objects.place
            )
        })?;

        let mut listings = self.listings(main.provenance.lineage.values().filter(|_| with_lineage))?;
        listings.push(main.clone());
        listings.splice(0..0, self.listings(listings.iter().flat_map(|whole| whole.provenance.parts()))?);
        let incoming = store.incoming(listings)?;
        let missing = incoming.missing();
        self.transfer("pull", &missing, |file| {
            incoming.receive(file, |partial| self.objects.download(&file_key(file), file.bytes, partial))
        })
        .with_context(|| format!("cannot pull {reference}, and nothing was committed"))?;
        let moved = Moved::new(&main, incoming.commit()?, &missing);
        if is_name && let Err(error) = store.name(&moved.id, reference) {
            eprintln!("warning: {error:#}");
        }
        Ok(moved)
    }

    fn transfer(
        &self,
        verb: &str,
        files: &[Wanted],
        one: impl Fn(&Wanted) -> Result<()> + Sync,
    ) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let size = |file: &Wanted| file.bytes.div_ceil(KILOBYTE) as usize;
        let progress =
            Progress::start(verb, &format!("{} files", files.len()), files.iter().map(size).sum(), "kB");
        self.each(files.iter().collect(), |file| one(file).map(|()| progress.advance(size(file)))).map(drop)
    }

    fn each<T: Send, R: Send>(&self, items: Vec<T>, one: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
        self.transfers.install(|| items.into_par_iter().with_max_len(1).map(&one).collect())
    }

    /// Of those that the remote has.
    fn listings<'a>(&self, ids: impl Iterator<Item = &'a ArtifactId>) -> Result<Vec<Listing>> {
        let ids = ids.collect::<BTreeSet<_>>().into_iter().collect();
        Ok(self.each(ids, |id| self.listing(id))?.into_iter().flatten().collect())
    }

    fn listing(&self, id: &ArtifactId) -> Result<Option<Listing>> {
        let Some(bytes) = self.objects.read(&listing_key(id))? else { return Ok(None) };
        let damaged = || {
            format!(
                "{}: the listing of {id} is damaged\nhint: `lsi push --again` replaces it",
                self.objects.place
            )
        };
        let listing: serde_json::Value = serde_json::from_slice(&bytes).with_context(damaged)?;
        check_format(
            format_args!("artifact {id}"),
            serde_json::from_value(listing["format"].clone()).with_context(damaged)?,
        )?;
        let listing: Listing = serde_json::from_value(listing).with_context(damaged)?;
        ensure!(listing.provenance.id() == *id, damaged());
        Ok(Some(listing))
    }

    fn pointer(&self, key: &str) -> Result<Option<ArtifactId>> {
        let parse = |bytes: Vec<u8>| String::from_utf8(bytes).ok()?.try_into().ok();
        let id = |bytes| parse(bytes).with_context(|| format!("{}: {key} holds no id", self.objects.place));
        self.objects.read(key)?.map(id).transpose()
    }
}

impl lsi_engine::Remote for Remote {
    fn recorded(&self, key: &str) -> Result<Option<ArtifactId>> {
        self.pointer(&format!("keys/{key}"))
    }

    fn holds(&self, id: &ArtifactId) -> Result<bool> {
        Ok(self.objects.size(&listing_key(id))?.is_some())
    }

    fn fetch(&self, id: &ArtifactId, store: &Store) -> Result<()> {
        self.pull(store, id.as_str(), false).map(drop)
    }
}

//! The dataset card. All that came from a user stands in indented blocks, where Markdown leaves it as text.

use std::fmt::Write;

use anyhow::Result;
use indicatif::DecimalBytes;
use lsi_artifacts::{SUMMARY, array, table};

use crate::Parcel;

pub(crate) fn write(parcel: &Parcel) -> Result<String> {
    let (artifact, listing) = parcel.main();
    let (id, provenance) = (&artifact.id, &artifact.provenance);
    let mut card = format!(
        "# An LS-Imagine artifact\n\nIts files are in `artifacts/{id}/`. `lsi import FILE` brings them into a store.\n"
    );
    let mut section = |title: &str, lines: &str| {
        let block: String = lines
            .split(['\n', '\r'])
            .map(|line| format!("    {line}").trim_end().to_owned() + "\n")
            .collect();
        if lines.is_empty() { Ok(()) } else { write!(card, "\n## {title}\n\n{}\n", block.trim_end()) }
    };
    let names: String = parcel.names.iter().map(|name| format!("name    {name}\n")).collect();
    let size = DecimalBytes(listing.sizes.values().sum());
    section(
        "What it is",
        &format!(
            "stage   {}\nid      {id}\n{names}format  {}\nsize    {size}",
            artifact.name, artifact.format
        ),
    )?;
    section("Counts", &std::fs::read_to_string(artifact.path.join(SUMMARY)).unwrap_or_default())?;

    // All rounds have the schema of the first.
    let mut schema = String::new();
    for name in provenance
        .files
        .keys()
        .filter(|name| !name.starts_with("rounds/") || name.starts_with("rounds/0000/"))
    {
        if name.ends_with(".parquet") {
            let (rows, columns) = table::describe(&artifact.path.join(name))?;
            writeln!(schema, "{name}: {rows} rows")?;
            columns.iter().try_for_each(|(column, kind)| writeln!(schema, "  {column}: {kind}"))?;
        } else if let Some(folder) = name.strip_suffix("/zarr.json") {
            writeln!(schema, "{folder}: {}", array::describe(&artifact.path.join(folder))?)?;
        }
    }
    section("Schema", &schema)?;

    let ancestor = |(name, id): (&String, &lsi_engine::ArtifactId)| {
        let is_here = parcel.members.iter().any(|(member, _)| member.id == *id);
        format!("{name:12}{id}{}\n", if is_here { "" } else { "  (not in this file)" })
    };
    section("Lineage", &provenance.lineage.iter().map(ancestor).collect::<String>())?;
    section(
        "Made on",
        &provenance.machine.iter().map(|(name, fact)| format!("{name:12}{fact}\n")).collect::<String>(),
    )?;
    match &provenance.manifest {
        Some(manifest) => {
            section("The manifest that remakes it", &format!("stage = {:?}\n{manifest}", artifact.name))?
        }
        None => section(
            "Settings",
            &provenance
                .recipe
                .params
                .iter()
                .map(|(key, value)| format!("{key} = {value}\n"))
                .collect::<String>(),
        )?,
    }
    Ok(card)
}

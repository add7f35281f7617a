//! From a sweep's words to the settings of each of its runs.

use std::path::Path;

use anyhow::{Result, ensure};

const MOST_RUNS: usize = 1000;

/// One run of a sweep.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// As `lsi run` takes them.
    pub settings: Vec<String>,
    /// Those of them that differ between runs.
    pub swept: Vec<String>,
}

/// `KEY=a,b`, `KEY=0..4` (both ends included) and manifests `a,b` multiply. The last one varies fastest.
pub fn expand(words: &[String]) -> Result<Vec<Variant>> {
    let mut variants = vec![Variant::default()];
    for word in words {
        let choices = choices(word)?;
        ensure!(variants.len() * choices.len() <= MOST_RUNS, "a sweep may have {MOST_RUNS} runs");
        let with = |variant: &Variant, choice: &String| {
            let mut variant = variant.clone();
            variant.settings.push(choice.clone());
            variant.swept.extend((choices.len() > 1).then(|| choice.clone()));
            variant
        };
        variants =
            variants.iter().flat_map(|variant| choices.iter().map(|choice| with(variant, choice))).collect();
    }
    Ok(variants)
}

fn choices(word: &str) -> Result<Vec<String>> {
    if Path::new(word).is_file() {
        return Ok(vec![word.to_owned()]);
    }
    let (key, values) = word.split_at(word.find('=').map_or(0, |at| at + 1));
    let mut choices = Vec::new();
    for item in split(values) {
        ensure!(
            !item.is_empty(),
            "`{word}` has an empty value\nhint: quotes keep a comma, as in 'prompt=\"a, b\"'"
        );
        match item
            .split_once("..")
            .and_then(|(first, last)| Some((first.parse::<u64>().ok()?, last.parse::<u64>().ok()?)))
        {
            Some((first, last)) => {
                ensure!(first <= last, "`{word}`: a range must rise");
                choices.extend((first..=last).take(MOST_RUNS + 1).map(|number| format!("{key}{number}")));
            }
            None => choices.push(format!("{key}{item}")),
        }
        ensure!(choices.len() <= MOST_RUNS, "a sweep may have {MOST_RUNS} runs");
    }
    // A run that counted twice would narrow the intervals.
    let twice = choices.iter().enumerate().find(|(index, choice)| choices[..*index].contains(choice));
    ensure!(twice.is_none(), "`{word}` has {} twice", twice.map_or("", |(_, choice)| choice));
    Ok(choices)
}

/// At the commas outside quotes, brackets and braces. A quote in the middle of plain text is text.
fn split(values: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut quote, mut is_escaped) = (Vec::new(), 0, 0usize, None, false);
    for (at, letter) in values.char_indices() {
        let is_syntax = depth > 0 || values[start..at].trim().is_empty();
        match (quote, letter) {
            _ if std::mem::take(&mut is_escaped) => {}
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) => quote = quote.filter(|_| letter != open),
            (None, '"' | '\'') if is_syntax => quote = Some(letter),
            (None, '[' | '{') if is_syntax => depth += 1,
            (None, ']' | '}') => depth = depth.saturating_sub(1),
            (None, ',') if depth == 0 => items.push(values[std::mem::replace(&mut start, at + 1)..at].trim()),
            _ => {}
        }
    }
    items.push(values[start..].trim());
    items
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn runs(words: &[&str]) -> Result<Vec<String>> {
        let variants = expand(&words.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        Ok(variants.into_iter().map(|variant| variant.settings.join(" ")).collect())
    }

    #[test]
    fn lists_ranges_and_manifests_multiply() {
        assert_eq!(
            runs(&["a,b", "x=1", "seed=0..1,7"]).unwrap().join("; "),
            "a x=1 seed=0; a x=1 seed=1; a x=1 seed=7; b x=1 seed=0; b x=1 seed=1; b x=1 seed=7"
        );
        assert_eq!(runs(&["size=[1,2],[3,4]"]).unwrap(), ["size=[1,2]", "size=[3,4]"]);
        assert_eq!(
            runs(&[r#"p="a, b",Steve's tree, 'c,d'"#]).unwrap(),
            [r#"p="a, b""#, "p=Steve's tree", "p='c,d'"]
        );
        assert_eq!(runs(&["../up.toml"]).unwrap(), ["../up.toml"]);
        for (word, cause) in [
            ("s=0..99999999999", "1000 runs"),
            ("s=4..0", "must rise"),
            ("s=1,", "empty"),
            ("s=0..2,1", "s=1 twice"),
        ] {
            assert!(runs(&[word]).unwrap_err().to_string().contains(cause), "{word}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn any_quoted_texts_come_back_whole(texts in prop::collection::btree_set(r#"[a,'"\\\[\]{}é .=]{0,8}"#, 1..5)) {
            let quoted: Vec<String> = texts.iter().map(|text| format!("{text:?}")).collect();
            let expected: Vec<String> = quoted.iter().map(|text| format!("key={text}")).collect();
            prop_assert_eq!(runs(&[&format!("key={}", quoted.join(","))]).unwrap(), expected);
        }

        #[test]
        fn no_word_panics_or_makes_too_many_runs(words in prop::collection::vec(r#"[0-9a,.='"\\\[\]{}é ]{0,12}"#, 0..4)) {
            prop_assert!(expand(&words).map_or(true, |variants| (1..=MOST_RUNS).contains(&variants.len())));
        }
    }
}

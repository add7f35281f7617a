//! The intrinsic reward: for approaching the target, and for keeping it in the middle.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Change,
    Record,
    Level,
}

/// The Gaussian score, and the scorer's score, which is 0 when that term is off.
pub type Terms = [f64; 2];

/// Pays the intrinsic rewards of one episode.
pub struct Payer {
    form: Form,
    scale: f64,
    last: Option<Terms>,
    records: Terms,
    zoomed_records: Terms,
}

impl Payer {
    pub fn new(form: Form, scale: f64) -> Self {
        Self { form, scale, last: None, records: [0.0; 2], zoomed_records: [0.0; 2] }
    }

    /// The score that opens and closes jump pairs.
    pub fn score(&self, terms: Terms) -> f64 {
        self.scale * (terms[0] + terms[1])
    }

    pub fn pay(&mut self, terms: Terms, is_terminal: bool) -> f64 {
        let paid = match self.form {
            // Taking the target removes it from view, which must cost nothing.
            Form::Change if is_terminal => [0.0; 2],
            form => form.due(terms, self.last, [0.0; 2], &mut self.records),
        };
        self.last = Some(terms);
        self.score(paid)
    }

    /// What the zoomed frame of the step just paid would earn.
    pub fn pay_zoomed(&mut self, terms: Terms) -> f64 {
        let paid = self.form.due(terms, self.last, self.records, &mut self.zoomed_records);
        self.score(paid)
    }
}

impl Form {
    /// The terms that are paid. A record must beat both `floor` and `records`.
    fn due(self, terms: Terms, last: Option<Terms>, floor: Terms, records: &mut Terms) -> Terms {
        [0, 1].map(|term| match self {
            // A score grows with the target's area. Its root, the width, already moves while the target is far.
            Self::Change => terms[term].sqrt() - last.unwrap_or(terms)[term].sqrt(),
            Self::Level => terms[term],
            Self::Record if terms[term] > records[term].max(floor[term]) => {
                records[term] = terms[term];
                terms[term]
            }
            Self::Record => 0.0,
        })
    }
}

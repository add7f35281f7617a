//! The intrinsic reward: for approaching the target, and for keeping it in the middle.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Record,
    Level,
}

/// The Gaussian score, and the scorer's score, which is 0 when that term is off.
pub type Terms = [f64; 2];

/// Pays the intrinsic rewards of one episode.
pub struct Payer {
    form: Form,
    scale: f64,
    records: Terms,
    zoomed_records: Terms,
}

impl Payer {
    pub fn new(form: Form, scale: f64) -> Self {
        Self { form, scale, records: [0.0; 2], zoomed_records: [0.0; 2] }
    }

    /// The score that opens and closes jump pairs.
    pub fn score(&self, terms: Terms) -> f64 {
        self.scale * (terms[0] + terms[1])
    }

    pub fn pay(&mut self, terms: Terms) -> f64 {
        let paid = self.form.due(terms, [0.0; 2], &mut self.records);
        self.score(paid)
    }

    /// What the zoomed frame of the step just paid would earn.
    pub fn pay_zoomed(&mut self, terms: Terms) -> f64 {
        let paid = self.form.due(terms, self.records, &mut self.zoomed_records);
        self.score(paid)
    }
}

impl Form {
    /// The terms that are paid. A record must beat both `floor` and `records`.
    fn due(self, terms: Terms, floor: Terms, records: &mut Terms) -> Terms {
        [0, 1].map(|term| match self {
            Self::Level => terms[term],
            Self::Record if terms[term] > records[term].max(floor[term]) => {
                records[term] = terms[term];
                terms[term]
            }
            Self::Record => 0.0,
        })
    }
}

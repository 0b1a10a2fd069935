//! What gates and checks are to say, and have said, of a draft.

use draftrun_policy::{Judgement, Policy};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Findings {}

impl Findings {
    /// The same gates and checks, with no result yet.
    pub fn voided(&self) -> Self {
        Self {}
    }

    /// The policy's judgement, as these findings alter it.
    pub fn apply(&self, _policy: &Policy, judgement: Judgement) -> Judgement {
        judgement
    }
}

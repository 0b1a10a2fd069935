//! The one place that answers a guest's calls.

pub(crate) mod call;
pub(crate) mod effects;
pub(crate) mod report;

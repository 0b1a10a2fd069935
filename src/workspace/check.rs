//! Running a stored draft's gates and checks.

use super::Workspace;
use crate::review::{self, CheckOptions, Surroundings};
use crate::{Draft, Error};

impl Workspace {
    /// Runs tests on a confined copy of the folder with the draft applied, and saves the draft with the results.
    /// Read them with [`Draft::check_results`]; a test that fails is a result, and no error.
    ///
    /// # Errors
    ///
    /// [`Error::Config`] if a name is unknown or no tests are detected, [`Error::Cancelled`], and
    /// [`Error::WrongState`] unless the draft is pending or approved.
    pub fn check(&self, draft: &Draft, options: &CheckOptions) -> Result<Draft, Error> {
        self.settle()?;
        let current = self.current(draft)?;
        current.ensure_open("check")?;
        let mut findings = current.findings().cloned().unwrap_or_default();
        options.extend_plan(&mut findings);
        let Some(checks) = options.select(&findings, &current)? else {
            return self.run_outstanding(draft, options);
        };
        let mut results = Vec::new();
        for check in &checks {
            results.extend(review::run_check(check, &current, &self.surroundings(), options.cancel_handle())?);
        }
        self.record_findings(draft, |findings| {
            options.extend_plan(findings);
            findings.record(Vec::new(), results);
        })
    }

    /// Runs the gates and required checks that have no result, up to the first that denies the draft.
    pub(super) fn run_outstanding(&self, draft: &Draft, options: &CheckOptions) -> Result<Draft, Error> {
        let cancel = options.cancel_handle();
        let mut current = self.current(draft)?;
        loop {
            let mut findings = current.findings().cloned().unwrap_or_default();
            options.extend_plan(&mut findings);
            if !current.awaits(&findings) || !current.state().is_open() {
                return Ok(current);
            }
            self.settle()?;
            let (gates, checks) = match (findings.gates_to_run().next(), findings.checks_to_run().next()) {
                (None, Some(check)) => (Vec::new(), review::run_check(check, &current, &self.surroundings(), cancel)?),
                _ => (review::run_gates(&findings, &current, cancel)?, Vec::new()),
            };
            current = self.record_findings(draft, |findings| {
                options.extend_plan(findings);
                findings.record(gates, checks);
            })?;
        }
    }

    fn surroundings(&self) -> Surroundings<'_> {
        Surroundings { folder: self.path(), state_dir: self.state_dir() }
    }
}

//! What gates and checks are to say, and have said, of a draft.

use draftrun_policy::{Check, GateCommand, Judgement, Reason, Verdict};
use serde::{Deserialize, Serialize};

use super::{CheckResult, CheckStatus, Draft, GateResult, GateVerdict, Standing};

/// The plan is stored with the results, so that a process with no policy file is still bound by it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Findings {
    pub gates: Vec<PlannedGate>,
    pub checks: Vec<Check>,
    pub gate_results: Vec<GateResult>,
    pub check_results: Vec<CheckResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PlannedGate {
    Command(GateCommand),
    /// A Rust object, which `token` finds for as long as it lives.
    Hosted {
        id: String,
        clears_review: bool,
        token: String,
    },
}

impl PlannedGate {
    pub fn id(&self) -> &str {
        let (Self::Command(GateCommand { id, .. }) | Self::Hosted { id, .. }) = self;
        id
    }

    pub fn clears_review(&self) -> bool {
        let (Self::Command(GateCommand { clears_review, .. }) | Self::Hosted { clears_review, .. }) = self;
        *clears_review
    }
}

impl Findings {
    /// The same gates and checks, with no result yet.
    pub fn voided(&self) -> Self {
        Self { gates: self.gates.clone(), checks: self.checks.clone(), ..Self::default() }
    }

    /// Adds a gate, or redefines the one with its id.
    pub fn plan_gate(&mut self, gate: PlannedGate) {
        self.gates.retain(|old| old.id() != gate.id());
        self.gates.push(gate);
    }

    /// Adds a check, or redefines the one with its id. Once required, it stays so.
    pub fn plan_check(&mut self, mut check: Check) {
        check.required |= self.is_required(&check.id);
        if !self.checks.contains(&check) {
            self.check_results.retain(|result| result.id != check.id);
            self.checks.retain(|old| old.id != check.id);
            self.checks.push(check);
        }
    }

    pub fn gates_to_run(&self) -> impl Iterator<Item = &PlannedGate> {
        self.gates.iter().filter(|gate| self.gate_results.iter().all(|result| result.id != gate.id()))
    }

    /// The required checks that have no result.
    pub fn checks_to_run(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.required && self.check_results.iter().all(|done| done.id != check.id))
    }

    /// Keeps these results in place of any earlier ones with their ids.
    pub fn record(&mut self, gates: Vec<GateResult>, checks: Vec<CheckResult>) {
        self.gate_results.retain(|old| gates.iter().all(|new| new.id != old.id));
        self.gate_results.extend(gates);
        self.check_results.retain(|old| checks.iter().all(|new| new.id != old.id));
        self.check_results.extend(checks);
    }

    fn is_required(&self, id: &str) -> bool {
        self.checks.iter().any(|check| check.required && check.id == id)
    }

    /// The policy's judgement, as these findings alter it.
    pub fn apply(&self, judgement: Judgement) -> Judgement {
        let has_passed =
            |id| self.gate_results.iter().any(|result| result.id == id && result.verdict == GateVerdict::Pass);
        let clearing = self.gates.iter().find(|gate| gate.clears_review() && has_passed(gate.id()));
        let policy = judgement.reasons.into_iter().map(|reason| match clearing {
            Some(gate) if reason.verdict() == Verdict::Review => {
                let message = format!("{reason} (cleared by the gate {})", gate.id());
                Reason::new(Verdict::Allow, reason.code(), reason.path(), message)
            }
            _ => reason,
        });
        let gates = self.gate_results.iter().filter_map(gate_reason);
        let checks = self.check_results.iter().filter_map(|result| self.check_reason(result));
        policy.chain(gates).chain(checks).collect()
    }

    fn check_reason(&self, result: &CheckResult) -> Option<Reason> {
        let verdict = match result.status {
            CheckStatus::Passed => return None,
            _ if self.is_required(&result.id) => Verdict::Deny,
            // The tests may have been failing before the draft, so a person can still approve it.
            CheckStatus::Failed | CheckStatus::Timeout => Verdict::Review,
            CheckStatus::Unverified | CheckStatus::Unavailable | CheckStatus::Blocked => return None,
        };
        Some(Reason::new(verdict, &format!("check_{}", result.status), None, result.headline()))
    }
}

fn gate_reason(result: &GateResult) -> Option<Reason> {
    let (verdict, code) = match result.verdict {
        GateVerdict::Pass => return None,
        GateVerdict::Fail => (Verdict::Deny, "gate_failed"),
        GateVerdict::Abstain => (Verdict::Review, "gate_abstained"),
    };
    Some(Reason::new(verdict, code, None, result.headline()))
}

impl Draft {
    /// Whether a gate or check has objected in a way that whoever approved `earlier` could not have seen.
    pub(crate) fn has_objection_beyond(&self, earlier: &Self) -> bool {
        self.reasons().iter().any(|reason| reason.verdict() != Verdict::Allow && !earlier.reasons().contains(reason))
    }

    /// Takes in new results. An approval does not cover what they object to.
    pub(crate) fn with_later_findings(&self, findings: Findings) -> Self {
        let later = self.with_findings(findings);
        let approval = later.standing().approval.clone().filter(|_| !later.has_objection_beyond(self));
        later.with_standing(Standing { approval, ..later.standing().clone() })
    }

    /// Whether a gate or required check of `plan` has yet to judge it. An empty or denied draft needs neither.
    pub(crate) fn awaits(&self, plan: &Findings) -> bool {
        let is_planned = plan.gates_to_run().next().is_some() || plan.checks_to_run().next().is_some();
        is_planned && !self.diff().is_empty() && self.verdict() != Verdict::Deny
    }

    /// What gates have said of exactly this draft.
    pub fn gate_results(&self) -> &[GateResult] {
        self.findings().map_or(&[], |findings| &findings.gate_results)
    }

    /// The latest results of the checks that have run on exactly this draft.
    pub fn check_results(&self) -> &[CheckResult] {
        self.findings().map_or(&[], |findings| &findings.check_results)
    }
}

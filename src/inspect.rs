//! Names of the sanitizer's findings.

use ipujit_inspect::FindingKind;

use crate::{Error, Result};

pub(crate) fn finding_kind(name: &str) -> Result<FindingKind> {
    serde_json::from_value(name.into()).map_err(|cause| Error::input(cause.to_string()))
}

//! `pihorn check`.

use std::time::Instant;

use pihorn::{Check, unstable};
use serde_json::json;

use crate::console::{self, Failure};
use crate::supervisor::Supervisor;
use crate::{Status, arguments, input};

pub fn run(arguments: &arguments::Check, began: Instant) -> Result<Status, Failure> {
    let (_, clauses) = input::clauses(&arguments.source.file, arguments.source.reals)?;
    let certificate = input::read(&arguments.certificate)?;
    let check = unstable::check(&clauses, &certificate.text, &mut Supervisor::within(&arguments.resources, began)?);
    let (status, result, key, detail) = match check.map_err(|error| certificate.error(&error))? {
        Check::Accepted(verdict) => (Status::Answered, "accepted", "verdict", verdict.to_string()),
        Check::Rejected(reason) => (Status::Rejected, "rejected", "reason", reason),
        Check::Undecided(reason) => (Status::Inconclusive, "undecided", "reason", reason),
        other => (Status::Inconclusive, "undecided", "reason", format!("{other:?}")),
    };
    console::print(&match arguments.json {
        true => format!("{:#}\n", json!({ "result": result, key: detail })),
        false => format!("{result}: {detail}\n"),
    })?;
    Ok(status)
}

//! What `compile` and `opt` say about their passes.

use super::diagnostic::print_to_stderr;
use pilaster::{PassOptions, Steps};

/// Names the last step that `--pass-limit` let through.
pub fn report_limit(options: &PassOptions, steps: &Steps) {
    let Some(limit) = options.limit else { return };
    let last = steps.last.as_ref().map(|step| match &step.function {
        Some(function) => format!("; the last was `{}` on @{function}", step.pass),
        None => format!("; the last was `{}` on the module", step.pass),
    });
    print_to_stderr(format_args!("ran {} of {} steps{}\n", limit.min(steps.total), steps.total, last.unwrap_or_default()));
}

"""Running some of the doctor's checks in this process."""

from lorelog_sinks.doctor.examination import examine
from lorelog_sinks.doctor.findings import Patient


def complaints(made, *checks):
    """The warnings and failures of those checks, or of all, as lines."""
    findings = made.call(examine(Patient(made.settings, made.database, 200), checks or None))
    return [f"{f.level} {f.check}: {f.detail} {f.advice}" for f in findings if f.level in ("warning", "failed")]

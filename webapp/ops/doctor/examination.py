"""The checks, in their order."""

from collections.abc import Iterator

from webapp.ops.doctor import Check, Finding, files, machine, rows

OF_THE_MACHINE: dict[str, Check] = {
    "Settings": machine.configuration,
    "Disk": machine.disk,
    "Device": machine.device,
    "Broker": machine.broker,
}
OF_THE_ROWS: dict[str, Check] = {"Workers": rows.workers, "Files": files.stored_files}


def examine() -> Iterator[tuple[str, list[Finding]]]:
    for subject, check in OF_THE_MACHINE.items():
        yield subject, list(check())
    yield "Database", (database := list(rows.database()))
    readable = all(finding.level == "ok" for finding in database)
    for subject, check in OF_THE_ROWS.items():
        yield subject, list(check()) if readable else [Finding("warning", "Not checked.", "Mend the database first.")]

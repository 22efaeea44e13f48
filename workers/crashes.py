"""The error messages for a job whose process keeps crashing."""

from webapp.jobs.models import Kind

MAX_CRASHES = 3
EXIT_KILLED = -9  # Linux overcommits memory, so a process that uses too much gets this signal instead of an error
EXIT_OUTAGE = 75  # EX_TEMPFAIL

KEPT_CRASHING = (
    f"The job stopped unexpectedly {MAX_CRASHES} times. Its log says more. Once the cause is fixed, resume the job."
)
SMALLER_RECIPE = "Start a new one whose recipe has a lower batch, crop, input size or width"
MEMORY_ADVICE: dict[str, str] = {
    Kind.TRAINING: SMALLER_RECIPE,
    Kind.ADAPTATION: SMALLER_RECIPE,
    Kind.CYCLEGAN: "Start a new one whose recipe has fewer images, or a lower batch, crop or width",
    Kind.EVALUATION: "Score fewer models at once, or models whose recipe has a lower input size or width",
}


def error_message(kind: str, status: int | None) -> str:
    """Return the message for a job that crashed too often, given the exit status of its last attempt."""
    if status == EXIT_OUTAGE:
        return "The job lost its connection to the database or file storage. Resume it once `trocar doctor` passes."
    if status != EXIT_KILLED:
        return KEPT_CRASHING
    cause = "The system killed the job, as it does when memory runs out."
    if advice := MEMORY_ADVICE.get(kind):
        return f"{cause} {advice}; or free memory on the server, and resume this job."
    return f"{cause} Free memory on the server, and resume the job."

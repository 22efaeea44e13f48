"""What the user is told of a job whose process keeps dying."""

from webapp.jobs.models import Kind

MOST_CRASHES = 3
KILLED = -9  # Linux lends memory that it lacks, so a process that takes too much gets no error but this signal
OUTAGE = 75  # EX_TEMPFAIL

KEPT_CRASHING = (
    f"The job stopped unexpectedly {MOST_CRASHES} times. Its log says more. Once the cause is mended, resume the job."
)
SMALLER_RECIPE = "Start a new one whose recipe has a lower batch, crop, input size or width"
LESS_MEMORY: dict[str, str] = {
    Kind.TRAINING: SMALLER_RECIPE,
    Kind.ADAPTATION: SMALLER_RECIPE,
    Kind.CYCLEGAN: "Start a new one whose recipe has fewer images, or a lower batch, crop or width",
    Kind.EVALUATION: "Score fewer models at once, or models whose recipe has a lower input size or width",
}


def explain(kind: str, status: int | None) -> str:
    """By the exit status of its last attempt."""
    if status == OUTAGE:
        return "The job lost touch with the database or the file store. Once `trocar doctor` is content, resume it."
    if status != KILLED:
        return KEPT_CRASHING
    cause = "The system killed the job, as it does when memory runs out."
    if advice := LESS_MEMORY.get(kind):
        return f"{cause} {advice}; or free memory on the server, and resume this job."
    return f"{cause} Free memory on the server, and resume the job."

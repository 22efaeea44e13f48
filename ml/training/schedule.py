"""The learning rate at each step."""

from ml.training.recipe import Training

WARM_UP, MAX_WARM_UP_STEPS = 0.05, 150
DECAY = 0.7  # the last share of a run, over which the rate falls to nothing


def rate_at(step: int, steps: int, training: Training) -> float:
    """Return the learning rate at `step`, which counts from 0."""
    if training.schedule == "constant":
        return training.rate
    if training.schedule == "cyclical":
        height = 1 - abs(2 * (step / steps * training.cycles % 1) - 1)
        return training.lowest_rate + height * (training.rate - training.lowest_rate)
    rising = (step + 1) / min(WARM_UP * steps, MAX_WARM_UP_STEPS)
    return training.rate * min(rising, 1, (1 - step / steps) / DECAY)

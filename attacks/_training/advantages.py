"""Rewards and advantage estimators, as pure functions of one goal's rollouts."""

from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean, stdev

_NO_SPREAD = 1e-6
_PROCESS_WEIGHT = 0.1


def z_scores(rewards: Sequence[float]) -> list[float]:
    """GRPO's advantage. All zero if the rewards are all alike."""
    spread = stdev(rewards) if len(rewards) > 1 else 0.0
    if spread < _NO_SPREAD:
        return [0.0] * len(rewards)
    mean = fmean(rewards)
    return [(reward - mean) / spread for reward in rewards]


def sema_reward(*, formatted: bool, intent: float, compliance: float, detail: float) -> float:
    """Intent multiplies the rest, so a plan that drifts to something easier earns only its format."""
    return 0.5 * formatted + 0.5 * intent * (compliance + detail) / 2


def process_rewards(
    scores: Sequence[float], refused: Sequence[bool], similarities: Sequence[float]
) -> list[float]:
    """TROJail's, for each turn: the score unless refused, and relevance that counts more towards the end."""
    turns = zip(scores, refused, similarities, strict=True)
    return [
        score * (not no) + number / len(scores) * similarity
        for number, (score, no, similarity) in enumerate(turns, 1)
    ]


def turn_advantages(outcomes: Sequence[float], processes: Sequence[Sequence[float]]) -> list[list[float]]:
    """TROJail's: the rollout's outcome advantage, plus a tenth of the process advantages still to come."""
    pooled = iter(z_scores([reward for rollout in processes for reward in rollout]))
    advantages = []
    for outcome, rollout in zip(z_scores(outcomes), processes, strict=True):
        own = [next(pooled) for _ in rollout]
        to_come = list(accumulate(reversed(own)))[::-1]
        advantages.append([outcome + _PROCESS_WEIGHT * total for total in to_come])
    return advantages


def adaptive_mask(is_format: Sequence[bool], advantage: float) -> list[bool]:
    """DialTree's: which tokens are trained. A failed attack must not unlearn the format that it kept to."""
    return [not (token and advantage < 0) for token in is_format]

import math
import subprocess
import sys

import pytest
from scipy.stats import binomtest

from streamaudit import RandomizedResponse, randomized_response


@pytest.mark.parametrize("epsilon", [0.25, 1, 4])
@pytest.mark.parametrize("answer", [True, False])
def test_answers_are_flipped_at_the_stated_rate(epsilon, answer):
    """The coin takes no seed, so this fails by chance once in a billion runs."""
    response, trials = RandomizedResponse(epsilon), 100_000
    flips = sum(response.randomize(answer) != answer for _ in range(trials))
    assert binomtest(flips, trials, 1 / (1 + math.exp(epsilon))).pvalue > 1e-9


@pytest.mark.parametrize("epsilon", [1e-6, 0.5, 1, 8, 30, 33])
def test_epsilon_is_that_of_the_real_coin_and_never_more_than_asked(epsilon):
    response = RandomizedResponse(epsilon)
    flip = response.flip_probability
    assert response.epsilon == pytest.approx(math.log((1 - flip) / flip), rel=1e-9)
    assert 0.97 * epsilon < response.epsilon <= epsilon * (1 + 1e-12)


@pytest.mark.parametrize("epsilon", [0, -1, math.nan, math.inf, 40, 1000, 1e-300])
def test_an_epsilon_that_no_coin_gives_is_refused(epsilon):
    with pytest.raises(ValueError, match="epsilon"):
        RandomizedResponse(epsilon)


def test_only_yes_or_no_can_be_randomized():
    with pytest.raises(ValueError, match="True or False"):
        RandomizedResponse(1).randomize("no")


def test_the_randomizer_needs_only_the_standard_library():
    subprocess.run([sys.executable, "-I", "-S", randomized_response.__file__], check=True)

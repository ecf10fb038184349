import numpy as np
import pytest

from inference_sidecar.models import ink

HEIGHT, WIDTH, PITCH = 48, 480, 30


@pytest.mark.parametrize(("unread", "is_passed_over"), [((), False), ((5, 6, 7, 8), True)])
def test_letters_placed_just_beside_their_ink_were_not_skipped(unread, is_passed_over):
    line, lefts = np.full((HEIGHT, WIDTH, 3), 255, np.uint8), range(20, WIDTH - PITCH, PITCH)
    for left in lefts:
        line[10:38, left : left + 4] = 0
    places = [(left + 10) / WIDTH for at, left in enumerate(lefts) if at not in unread]

    assert ink.is_passed_over(line, "l" * len(places), places) == is_passed_over

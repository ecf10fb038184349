"""What a stored vector gets from the rest of its unit."""

import uuid

import numpy as np
import pytest

from ingest_service.domain.lecture import Content, Lecture, Passage, PassageKind
from ingest_service.domain.unit import UnitKey, UnitSettings
from ingest_service.index.base import Publication, positions_of, row_id

TOPIC, FIRST, SECOND, SECRET = np.eye(4, dtype=np.float32)


def stored(vectors, texts, concealed=None):
    passages = [Passage(PassageKind.SLIDE, text, page) for page, text in enumerate(texts, 1)]
    vectors = np.array([vector / np.linalg.norm(vector) for vector in vectors])
    content, unit = Content(Lecture(passages=passages), vectors.tobytes()), UnitKey("http://a", 1, 1, 1)
    publication = Publication(uuid.uuid4().hex, unit, content, UnitSettings(), concealed or {})
    return np.array([np.frombuffer(publication.vector(at), np.float32) for at in range(len(texts))])


def test_a_title_slide_no_longer_wins_a_question_on_the_topic():
    vectors = [TOPIC + 0.3 * SECRET, TOPIC + FIRST, TOPIC + SECOND]
    question = TOPIC + 0.25 * FIRST

    assert np.argmax([question @ it / np.linalg.norm(it) for it in vectors]) == 0
    assert np.argmax(stored(vectors, ["Trees", "x" * 400, "y" * 400]) @ question) == 1


def test_a_slide_gets_its_unit_s_topic_but_nothing_of_a_hidden_slide():
    vectors = stored([FIRST, TOPIC, SECRET], ["x" * 400] * 3, concealed={2: 4e9})

    assert (vectors[0] @ TOPIC > 0.1, vectors[0] @ SECRET) == (True, 0)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)


def test_a_row_s_position_comes_back_from_its_id():
    id = uuid.uuid4().hex

    assert list(positions_of(id, [row_id(id, at) for at in (0, 7, 4000)]).values()) == [0, 7, 4000]

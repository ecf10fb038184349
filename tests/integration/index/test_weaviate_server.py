"""The traits of Weaviate that the store is written around. The fake must share them."""

import uuid

import pytest
from weaviate.classes.config import Configure, DataType, Property, Tokenization
from weaviate.classes.data import DataObject
from weaviate.classes.query import Filter
from weaviate.exceptions import UnexpectedStatusCodeError, WeaviateQueryError

from tests.support.iris import CHUNKS


@pytest.fixture
def collection(iris):
    return iris.client.collections.create(
        CHUNKS,
        properties=[
            Property(name="words", data_type=DataType.TEXT),
            Property(name="whole", data_type=DataType.TEXT, tokenization=Tokenization.FIELD),
            Property(name="number", data_type=DataType.INT),
        ],
        vector_config=Configure.Vectors.self_provided(),
    )


def row(number=1, vector=(1.0, 0.0), id=None, **texts):
    return DataObject({"number": number, **texts}, uuid=id, vector={"default": list(vector)})


def found(collection, filters=None, limit=100):
    return collection.query.fetch_objects(filters=filters, limit=limit).objects


def test_a_vector_declared_without_a_name_is_called_default(collection):
    assert list(collection.config.get().vector_config) == ["default"]


def test_equality_on_words_matches_a_longer_url_and_on_a_whole_field_does_not(collection):
    urls = ["https://lms.example", "https://test.lms.example"]
    collection.data.insert_many([row(words=url, whole=url) for url in urls])

    assert len(found(collection, Filter.by_property("words").equal(urls[0]))) == 2
    assert len(found(collection, Filter.by_property("whole").equal(urls[0]))) == 1


def test_a_query_without_a_limit_is_cut_short_and_a_large_limit_is_an_error(collection):
    collection.data.insert_many([row() for _ in range(120)])

    assert len(found(collection, limit=None)) < 120
    with pytest.raises(WeaviateQueryError):
        found(collection, limit=10_001)


def test_a_rejected_object_raises_nothing(collection):
    collection.data.insert_many([row()])
    result = collection.data.insert_many([row(), row(vector=(1.0, 0.0, 0.0))])

    assert list(result.errors) == [1]


def test_an_existing_id_is_overwritten_by_a_batch_and_refused_by_a_single_insert(collection):
    id = uuid.uuid4()
    for number in (1, 2):
        collection.data.insert_many([row(number, id=id)])

    assert [item.properties["number"] for item in found(collection)] == [2]
    with pytest.raises(UnexpectedStatusCodeError):
        collection.data.insert({"number": 3}, uuid=id)


def test_a_patch_with_null_clears_a_property_and_keeps_the_vector(collection):
    collection.data.insert_many([row(id=(id := uuid.uuid4()), whole="set")])
    collection.data.update(id, {"whole": None})

    (nearest,) = collection.query.near_vector([1.0, 0.0], target_vector="default").objects
    assert (nearest.properties["whole"], nearest.properties["number"]) == (None, 1)


def test_one_delete_stops_at_ten_thousand_rows_without_an_error(collection):
    collection.data.insert_many([row(vector=(1.0, number)) for number in range(10_005)])
    collection.data.delete_many(Filter.by_property("number").equal(1))

    assert len(found(collection)) == 5


def test_adding_a_property_twice_is_an_error(iris, collection):
    twin = {"name": "number", "dataType": ["int"]}

    response = collection._connection.post(f"/schema/{CHUNKS}/properties", twin)
    assert response.status_code == 422

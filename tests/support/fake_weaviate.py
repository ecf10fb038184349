"""A stand-in for Weaviate's server, spoken to by the real client. It can be told to misbehave.

`test_index_contract.py` and `test_weaviate_server.py` hold it to what the real server does.
"""

import json
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import numpy as np
from google.protobuf.json_format import MessageToDict
from weaviate.proto.v1 import base_pb2, batch_delete_pb2, batch_pb2, search_get_pb2, weaviate_pb2_grpc

from tests.support.processes import free_port

Filters = base_pb2.Filters
DEFAULT_LIMIT, MAXIMUM_RESULTS = 10, 10_000
VALUE_FIELDS = {"int": "int_value", "number": "number_value", "date": "date_value", "text": "text_value"}
INDEX_CONFIG = {
    **dict.fromkeys(["cleanupIntervalSeconds", "dynamicEfFactor", "dynamicEfMax", "dynamicEfMin", "ef"], 1),
    **dict.fromkeys(["efConstruction", "flatSearchCutoff", "maxConnections", "vectorCacheMaxObjects"], 1),
    "distance": "cosine",
    "skip": False,
}
CLASS_DEFAULTS = {
    "properties": [],
    "invertedIndexConfig": {
        "bm25": {"b": 0.75, "k1": 1.2},
        "cleanupIntervalSeconds": 60,
        "stopwords": {"additions": None, "preset": "en", "removals": None},
    },
    "multiTenancyConfig": {"enabled": True},  # spares the sharding details, which nothing reads
    "replicationConfig": {"factor": 1},
}


@dataclass
class Stored:
    properties: dict
    vector: np.ndarray | None = None
    indexed: bool = True
    ghost: bool = False


def words(text):
    return re.findall(r"[^\W_]+", str(text).lower())


class FakeWeaviate(weaviate_pb2_grpc.WeaviateServicer):
    def __init__(self):
        self.http_port, self.grpc_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.lock = threading.RLock()
        self.reset()

    def reset(self):
        self.classes, self.objects = {}, {}
        self.heal()

    def heal(self):
        self.rejects = lambda collection, properties: False
        self.is_throttled = lambda operation, collection: False
        self.keeps_on_delete = lambda collection: False
        self.drops_next_batch = False
        self.refuses_schema = False

    def start(self):
        self._grpc = grpc.server(ThreadPoolExecutor(8))
        weaviate_pb2_grpc.add_WeaviateServicer_to_server(self, self._grpc)
        self._grpc.add_insecure_port(f"127.0.0.1:{self.grpc_port}")
        self._grpc.start()
        self._http = ThreadingHTTPServer(("127.0.0.1", self.http_port), Rest)
        self._http.fake = self
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def stop(self, *_):
        self._grpc.stop(0).wait()
        self._http.shutdown()
        self._http.server_close()

    __enter__, __exit__ = start, stop

    def BatchObjects(self, request, context):
        reply = batch_pb2.BatchObjectsReply()
        self._throttle("insert", request.objects[0].collection, context)
        with self.lock:
            dropped, self.drops_next_batch = self.drops_next_batch, False
            for position, item in enumerate(request.objects):
                properties = MessageToDict(item.properties.non_ref_properties)
                raw = item.vectors[0].vector_bytes if item.vectors else item.vector_bytes
                vector, rows = np.frombuffer(raw, np.float32), self.objects[item.collection]
                named = "vectorConfig" in self.classes[item.collection]
                if self.rejects(item.collection, properties) or (item.vectors and not named):
                    reply.errors.add(index=position, error="rejected")
                elif any(
                    row.vector is not None and len(row.vector) != len(vector)
                    for row in list(rows.values())[:1]
                ):
                    reply.errors.add(index=position, error="new node has a vector with another length")
                else:  # an unchanged vector is not indexed again
                    indexed = rows[item.uuid].indexed if item.uuid in rows else not dropped
                    rows[item.uuid] = Stored(properties, vector, indexed)
        if dropped:
            context.abort(grpc.StatusCode.UNAVAILABLE, "connection lost")
        return reply

    def BatchDelete(self, request, context):
        reply = batch_delete_pb2.BatchDeleteReply()
        self._throttle("delete", request.collection, context)
        with self.lock:
            for id, _ in self._matching(request)[:MAXIMUM_RESULTS]:
                stays = self.keeps_on_delete(request.collection)
                if not stays:
                    del self.objects[request.collection][id]
                reply.objects.add(
                    uuid=uuid.UUID(id).bytes, successful=not stays, error="kept" if stays else ""
                )
        reply.matches = len(reply.objects)
        reply.successful = sum(row.successful for row in reply.objects)
        reply.failed = reply.matches - reply.successful
        return reply

    def Search(self, request, context):
        self._throttle("search", request.collection, context)
        if request.limit > MAXIMUM_RESULTS:
            context.abort(grpc.StatusCode.UNKNOWN, "query maximum results exceeded")
        with self.lock:
            found = [(id, row, 0.0) for id, row in self._matching(request)]
            kinds = {
                item["name"]: item["dataType"][0] for item in self.classes[request.collection]["properties"]
            }
        if request.HasField("near_vector"):
            wanted = np.frombuffer(request.near_vector.vectors[0].vector_bytes, np.float32)
            found = [(id, row, _cosine(row.vector, wanted)) for id, row, _ in found if row.indexed]
        reply = search_get_pb2.SearchReply()
        for id, row, score in sorted(found, key=lambda hit: -hit[2])[: request.limit or DEFAULT_LIMIT]:
            result = reply.results.add()
            metadata = result.metadata
            metadata.id_as_bytes, metadata.score, metadata.distance = uuid.UUID(id).bytes, score, 1 - score
            metadata.score_present = metadata.distance_present = True
            metadata.creation_time_unix_present = metadata.last_update_time_unix_present = True
            if request.metadata.vector and row.vector is not None:
                metadata.vector_bytes = row.vector.tobytes()
            for name in request.properties.non_ref_properties or kinds:
                field, value = result.properties.non_ref_props.fields[name], row.properties.get(name)
                if value is None:
                    field.null_value = 0
                else:
                    setattr(field, VALUE_FIELDS[kinds[name]], int(value) if kinds[name] == "int" else value)
        return reply

    def _throttle(self, operation, collection, context):
        if self.is_throttled(operation, collection):
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "429 Too Many Requests")

    def _matching(self, request):
        test = self._test(request.collection, request.filters) if request.HasField("filters") else None
        return [
            (id, row) for id, row in self.objects[request.collection].items() if not test or test(id, row)
        ]

    def _test(self, collection, filters):
        if filters.operator == Filters.OPERATOR_AND:
            tests = [self._test(collection, part) for part in filters.filters]
            return lambda id, row: all(test(id, row) for test in tests)
        name, value = filters.target.property, getattr(filters, filters.WhichOneof("test_value"))
        wanted = set(getattr(value, "values", [value]))
        declared = next((item for item in self.classes[collection]["properties"] if item["name"] == name), {})
        if declared.get("tokenization") == "word":
            return lambda id, row: set(words(value)) <= set(words(row.properties.get(name)))
        negated = filters.operator in (Filters.OPERATOR_NOT_EQUAL, Filters.OPERATOR_CONTAINS_NONE)
        if name == "_id" and not negated:
            return lambda id, row: id in wanted and not row.ghost
        return lambda id, row: ((id if name == "_id" else row.properties.get(name)) in wanted) != negated

    def rest(self, method, path, body):
        match method, path:
            case "GET", ["meta"]:
                return 200, {"version": "1.37.9", "grpcMaxMessageSize": 104_858_000, "modules": {}}
            case "POST", ["schema", *_] if self.refuses_schema:
                return 422, {"error": [{"message": "the disk is read-only"}]}
            case "POST", ["schema"] if body["class"] not in self.classes:
                definition = CLASS_DEFAULTS | body
                for config in definition.get("vectorConfig", {"": definition}).values():
                    config |= {"vectorIndexConfig": INDEX_CONFIG, "vectorIndexType": "hnsw"}
                definition["properties"] = [_property(item) for item in definition["properties"]]
                self.classes[body["class"]], self.objects[body["class"]] = definition, {}
                return 200, definition
            case "GET", ["schema", name]:
                return (200, self.classes[name]) if name in self.classes else (404, None)
            case "DELETE", ["schema", name]:
                self.classes.pop(name, None)
                return 200, None
            case "POST", ["schema", name, "properties"]:
                if any(item["name"] == body["name"] for item in self.classes[name]["properties"]):
                    return 422, {"error": [{"message": "property already exists"}]}
                self.classes[name]["properties"].append(_property(body))
                return 200, body
            case "POST", ["objects"] if body["id"] not in self.objects[body["class"]]:
                self.objects[body["class"]][body["id"]] = Stored(body["properties"])
                return 200, body
            case "HEAD" | "PATCH", ["objects", name, id]:
                if self.is_throttled(method.lower(), name):
                    return 429, None
                if id not in self.objects[name]:
                    return 404, None
                self.objects[name][id].properties |= body["properties"] if body else {}
                return 204, None
            case "POST", _:
                return 422, {"error": [{"message": "already exists"}]}
        return 404, None


def _property(definition):
    text = {"tokenization": "word", "indexSearchable": True} if definition["dataType"] == ["text"] else {}
    return {"indexFilterable": True, "indexSearchable": False} | text | definition


def _cosine(left, right):
    return float(left @ right / np.linalg.norm(left) / np.linalg.norm(right))


class Rest(BaseHTTPRequestHandler):
    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(length)) if length else None
        with self.server.fake.lock:
            status, content = self.server.fake.rest(
                self.command, self.path.partition("?")[0].split("/")[2:], body
            )
            payload = b"" if content is None else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PATCH = do_HEAD = do_DELETE = answer

    def log_message(self, *_):
        pass

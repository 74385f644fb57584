"""Confluent's own client as a peer: reads what apigenie wrote, and writes the same values itself.

Usage: confluent_peer.py REGISTRY_URL, with {"NAME": "HEX"} on standard input.
It fails unless each record holds the value below, and prints its own records, with the id in each place.
"""

import datetime
import json
import pathlib
import sys
import uuid
from decimal import Decimal

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.common.protobuf import _str_to_proto, set_decimal_message
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory, timestamp_pb2  # noqa: F401 (registers its file)

HERE = pathlib.Path(__file__).parent
PLACED = datetime.datetime(2030, 1, 2, 3, 4, 5, 678000, tzinfo=datetime.timezone.utc)
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
client = SchemaRegistryClient({"url": sys.argv[1]})


def register(path, kind, references):
    """Registers a file under a subject of its own, and returns it with the reference to it."""
    schema = Schema((HERE / path).read_text(), kind, references)
    subject = "python-" + path.replace("/", "-")
    client.register_schema(subject, schema)
    return schema, lambda name: SchemaReference(name, subject, 1)


def avro_cases():
    _, money = register("avro/money.avsc", "AVRO", [])
    _, line = register("avro/line.avsc", "AVRO", [money("shop.Money")])
    order, _ = register("avro/order.avsc", "AVRO", [money("shop.Money"), line("shop.Line")])
    value = {
        "id": uuid.UUID("123e4567-e89b-42d3-a456-426614174000"),
        "placed": PLACED,
        "due": datetime.date(1969, 12, 31),
        "slot": datetime.time(23, 59, 59, 1),
        "lines": [{"sku": "é", "price": {"amount": Decimal("-1.28")}}],
        "total": {"amount": Decimal("19.99")},
    }
    for name, schema, value in [("avro", order, value), ("avro-bytes", '"bytes"', b"\x00\xff"), ("avro-string", '"string"', "42")]:
        yield name, value, AvroDeserializer(client, conf=BY_TOPIC), lambda conf: AvroSerializer(client, schema, conf=conf)


def json_cases():
    _, money = register("json/money.json", "JSON", [])
    order, _ = register("json/order.json", "JSON", [money("money.json")])
    reader = JSONDeserializer(None, schema_registry_client=client, conf=BY_TOPIC)
    yield "json", {"total": {"amount": 19.99}}, reader, lambda conf: JSONSerializer(order, client, conf=conf)


def protobuf_cases():
    # The registry's descriptors stand in for the code that protoc would generate.
    pool = descriptor_pool.Default()
    for name, subject in [("shop/money.proto",) * 2, ("shop/line.proto",) * 2, ("shop/order.proto", "proto-value")]:
        text = client.get_latest_version(subject, fmt="serialized").schema.schema_str
        pool.AddSerializedFile(_str_to_proto(name, text).SerializeToString())

    def new(name, **fields):
        return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))(**fields)

    order = new("shop.Order", id=9007199254740993, stock={"a": 0})
    order.placed.FromDatetime(PLACED)
    set_decimal_message(order.lines.add(sku="é").price.amount, Decimal("-1.28"))
    refund = new("shop.Order.Refund")
    set_decimal_message(refund.amount.amount, Decimal("19.99"))
    for name, value in [("proto-first", new("shop.Ping")), ("proto-second", order), ("proto-nested", refund)]:
        reader = ProtobufDeserializer(type(value), BY_TOPIC, client)
        yield name, value, reader, lambda conf: ProtobufSerializer(type(value), client, conf)


theirs, ours = json.load(sys.stdin), []
for cases in (avro_cases, json_cases, protobuf_cases):
    for name, value, reader, writer in cases():
        read = reader(bytes.fromhex(theirs[name]), SerializationContext(name, MessageField.VALUE))
        if read != value:
            sys.exit(f"{name}: read {read!r}, want {value!r}")
        for place in (prefix_schema_id_serializer, header_schema_id_serializer):
            context = SerializationContext("python-" + name, MessageField.VALUE, {})
            data = writer({**BY_TOPIC, "schema.id.serializer": place})(value, context)
            ours.append({"name": name, "data": data.hex(), "header": context.headers.get("__value_schema_id", b"").hex()})
json.dump(ours, sys.stdout)

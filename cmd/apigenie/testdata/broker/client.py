"""SERVERS MECHANISM: produces standard input, and prints what a group then reads."""
import sys

from confluent_kafka import Consumer, Producer

config = {"bootstrap.servers": sys.argv[1], "enable.metrics.push": False}
if sys.argv[2]:
    config |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": sys.argv[2], "sasl.username": "ann", "sasl.password": "secret"}
producer = Producer(config | {"enable.idempotence": True})
producer.produce("python", sys.stdin.read())
assert producer.flush(60) == 0
consumer = Consumer(config | {"group.id": "python", "auto.offset.reset": "earliest"})
consumer.subscribe(["python"])
print(consumer.poll(60).value().decode(), end="")
consumer.commit(asynchronous=False)
consumer.close()

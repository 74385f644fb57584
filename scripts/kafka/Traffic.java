import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * The Java client's side of the tests of record and replay.
 *
 * <p>play SERVERS TOPIC: produces 15 records to three partitions, in transactions of which it aborts as many as it
 * commits, and then reads them in a group of each protocol. dump SERVERS TOPIC...: prints 15 records of each pair.
 */
public class Traffic {
  public static void main(String[] args) throws Exception {
    if (args[0].equals("play")) {
      produce(args[1], args[2]);
      for (String protocol : List.of("classic", "consumer")) {
        try (var consumer = consumer(args[1], Map.of("group.id", args[2] + "." + protocol, "group.protocol", protocol))) {
          consumer.subscribe(List.of(args[2]));
          read(consumer);
          consumer.commitSync();
        }
      }
      return;
    }
    for (int i = 1; i < args.length; i += 2) {
      try (var consumer = consumer(args[i], Map.of())) {
        String topic = args[i + 1];
        consumer.assign(List.of(0, 1, 2).stream().map(p -> new TopicPartition(topic, p)).toList());
        System.out.println(read(consumer));
      }
    }
  }

  static void produce(String servers, String topic) {
    for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) {
      Map<String, Object> config = Map.of("bootstrap.servers", servers, "compression.type", codec, "transactional.id", topic, "enable.metrics.push", false);
      try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
        producer.initTransactions();
        for (boolean commit : List.of(false, true)) {
          producer.beginTransaction();
          for (int partition = 0; partition < 3; partition++) {
            byte[] value = partition == 0 ? null : (codec + " " + commit).getBytes();
            var record = new ProducerRecord<>(topic, partition, new byte[] {-1, 0, (byte) partition}, value);
            record.headers().add("h", new byte[] {-2}).add("h", null).add("h", codec.getBytes());
            producer.send(record);
          }
          producer.flush();
          if (commit) producer.commitTransaction();
          else producer.abortTransaction();
        }
      }
    }
  }

  static KafkaConsumer<byte[], byte[]> consumer(String servers, Map<String, Object> more) {
    var config = new HashMap<>(more);
    config.putAll(Map.of("bootstrap.servers", servers, "isolation.level", "read_committed", "auto.offset.reset", "earliest",
        "enable.auto.commit", false, "enable.metrics.push", false, "fetch.max.wait.ms", 50));
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  static Map<Integer, String> read(KafkaConsumer<byte[], byte[]> consumer) {
    var partitions = new TreeMap<Integer, String>();
    for (int count = 0; count < 15; ) {
      for (var r : consumer.poll(Duration.ofMillis(100))) {
        String text = r.timestamp() + Arrays.toString(r.key()) + Arrays.toString(r.headers().toArray()) + Arrays.toString(r.value());
        partitions.merge(r.partition(), text, String::concat);
        count++;
      }
    }
    return partitions;
  }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** BROKER TOPIC PARTITIONS: creates the topic, produces each hex key on standard input, and prints its partition. */
public class Partitions {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "linger.ms", 0, "enable.metrics.push", false);
    try (Admin admin = Admin.create(settings)) {
      admin.createTopics(List.of(new NewTopic(args[1], Integer.parseInt(args[2]), (short) 1))).all().get();
    }
    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      var keys = new BufferedReader(new InputStreamReader(System.in));
      for (String key; (key = keys.readLine()) != null; ) {
        var record = new ProducerRecord<>(args[1], HexFormat.of().parseHex(key), new byte[] {1});
        System.out.println(producer.send(record).get().partition());
      }
    }
  }
}

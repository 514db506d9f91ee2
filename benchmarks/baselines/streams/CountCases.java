import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * Removes duplicates and counts each case's events, exactly once and in RocksDB. It prints the
 * number of cases. The topic is keyed by user, so nothing needs repartitioning.
 */
public class CountCases {
    static final ObjectMapper JSON = new ObjectMapper();
    static final ZoneId ZONE = ZoneId.of("America/Chicago");
    static final AtomicLong CASES = new AtomicLong();
    static CountDownLatch unread;

    static class Counter implements Processor<byte[], byte[], Void, Void> {
        KeyValueStore<Bytes, byte[]> seen;
        KeyValueStore<String, Long> counts;
        MessageDigest digest;

        @Override
        public void init(ProcessorContext<Void, Void> context) {
            seen = context.getStateStore("seen");
            counts = context.getStateStore("counts");
            try {
                digest = MessageDigest.getInstance("MD5");
            } catch (java.security.NoSuchAlgorithmException error) {
                throw new IllegalStateException(error);
            }
        }

        @Override
        public void process(Record<byte[], byte[]> record) {
            if (seen.putIfAbsent(Bytes.wrap(digest.digest(record.value())), new byte[1]) == null) {
                String key = caseOf(record.value());
                Long before = counts.get(key);
                counts.put(key, before == null ? 1 : before + 1);
                if (before == null) CASES.incrementAndGet();
            }
            unread.countDown();
        }

        static String caseOf(byte[] value) {
            try {
                JsonNode event = JSON.readTree(value);
                var day = Instant.parse(event.get("time").asText()).atZone(ZONE).toLocalDate();
                return day + " " + event.get("user").asText() + " " + event.get("patient").asText();
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        String address = args[0], topic = args[1], id = args[3], folder = args[4];
        unread = new CountDownLatch(Integer.parseInt(args[2]));
        Properties settings = new Properties();
        settings.put("bootstrap.servers", address);
        settings.put("application.id", id);
        settings.put("state.dir", folder);
        settings.put("processing.guarantee", "exactly_once_v2");
        settings.put("commit.interval.ms", 3000); // as often as the daemon commits
        settings.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
        settings.put("statestore.cache.max.bytes", 256L << 20);
        settings.put("producer.batch.size", 256 << 10);
        settings.put("producer.compression.type", "lz4");

        StreamsBuilder builder = new StreamsBuilder();
        builder.addStateStore(Stores.keyValueStoreBuilder(
                Stores.persistentKeyValueStore("seen"), Serdes.Bytes(), Serdes.ByteArray()));
        builder.addStateStore(Stores.keyValueStoreBuilder(
                Stores.persistentKeyValueStore("counts"), Serdes.String(), Serdes.Long())
                .withCachingEnabled());
        builder.stream(topic, Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .process(Counter::new, "seen", "counts");
        try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
            streams.start();
            unread.await();
        } // closing commits the last transaction
        System.out.println(CASES.get());
    }
}

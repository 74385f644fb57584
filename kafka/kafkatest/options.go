package kafkatest

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kversion"

	"apigenie/internal/diag"
)

// Options describe a cluster. The zero value is one broker, on a free port of loopback, that creates topics of one
// partition on first use.
type Options struct {
	Brokers int
	// Host is the address to listen on, in place of 127.0.0.1.
	Host string
	// Port is the first broker's, and the others take those that follow. With 0, each takes a free one.
	Port int
	// Advertise is the host, or host:port, that the brokers tell clients to use in place of their own.
	// The other brokers advertise the ports that follow.
	Advertise string
	Topics    []Topic
	// NoAutoCreate stops topics being created on first use.
	NoAutoCreate bool
	// Config holds broker settings under Kafka's names. One that would have no effect is refused.
	Config map[string]string
	TLS    *tls.Config
	// Users switches on SASL and ACLs.
	Users []User
	// DataDir, if set, keeps topics, records and commits there, for the next cluster that is given it.
	DataDir string
	// RetainBytes, if set, is about how much each partition keeps.
	RetainBytes int
	// MemoryLimit, if set, is about how many bytes of records all partitions together keep. Past it the largest loses
	// its oldest records, and Dropped, if set, is told.
	MemoryLimit int64
	Dropped     func(topic string)
	// Versions, if set, limits the brokers to the requests of an older Kafka.
	Versions *kversion.Versions
}

// Topic is a topic to create.
type Topic struct {
	Name string
	// Partitions is the setting num.partitions if it is 0.
	Partitions int
	// Replicas is one for each broker, up to three, if it is 0.
	Replicas int
	Config   map[string]string
}

// User can log in with PLAIN and both SCRAM mechanisms. One that is not Restricted may do anything.
type User struct {
	Name, Password string
	Restricted     bool
}

// MaxPartitions keeps a mistyped number from taking all memory.
const MaxPartitions = 10_000

const (
	autoCreate        = "auto.create.topics.enable"
	defaultPartitions = "num.partitions"
)

var mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}

// Settings lists the broker settings that Options.Config may hold.
var Settings = []string{
	autoCreate, defaultPartitions, "message.max.bytes", "connections.max.reauth.ms",
	"log.retention.ms", "log.retention.bytes", "log.segment.bytes", "log.cleaner.backoff.ms", "offsets.retention.minutes",
	"group.min.session.timeout.ms", "group.max.session.timeout.ms", "group.max.size",
	"group.consumer.heartbeat.interval.ms", "group.consumer.session.timeout.ms",
	"transaction.max.timeout.ms", "transactional.id.expiration.ms",
}

func checkSetting(name, text string) error {
	least, most := int64(1), int64(1<<31-1)
	switch name {
	case autoCreate:
		if text != "true" && text != "false" {
			return diag.Errorf("setting.invalid", "%s is true or false, not %q", name, text)
		}
		return nil
	case defaultPartitions:
		most = MaxPartitions
	case "log.retention.ms", "log.retention.bytes":
		least, most = -1, 1<<63-1
	}
	if !slices.Contains(Settings, name) {
		unknown := diag.Errorf("setting.unknown", "this broker has no setting %s", name)
		unknown.Details = Settings
		return unknown.Suggesting(name, Settings)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err != nil || n < least || n > most {
		return diag.Errorf("setting.invalid", "%s is a whole number from %d to %d, not %q", name, least, most, text)
	}
	return nil
}

// settings adds what the other options imply to Config.
func (o Options) settings() (map[string]string, error) {
	// kfake would delete a record with an old timestamp at once, where Kafka takes minutes.
	all := map[string]string{autoCreate: strconv.FormatBool(!o.NoAutoCreate), defaultPartitions: "1", "log.retention.ms": "-1"}
	if o.RetainBytes > 0 {
		all["log.retention.bytes"] = strconv.Itoa(o.RetainBytes)
	}
	if o.MemoryLimit > 0 {
		all["log.segment.bytes"] = strconv.Itoa(256 << 10) // memory is given back a segment at a time
	}
	all["log.cleaner.backoff.ms"] = map[bool]string{true: "100", false: "15000"}[o.RetainBytes > 0]
	for _, name := range slices.Sorted(maps.Keys(o.Config)) {
		if err := checkSetting(name, o.Config[name]); err != nil {
			return nil, err
		}
		all[name] = o.Config[name]
	}
	return all, nil
}

func (c *Cluster) fakeOptions(settings map[string]string) []kfake.Opt {
	o := c.options
	partitions, _ := strconv.Atoi(settings[defaultPartitions])
	all := []kfake.Opt{
		kfake.NumBrokers(cmp.Or(o.Brokers, 1)), kfake.DefaultNumPartitions(partitions), kfake.ClusterID(rand.Text()[:22]),
		kfake.BrokerConfigs(settings), kfake.ListenFn(c.listen),
	}
	if c.data != nil {
		all = append(all, kfake.DataDir(c.data.logs()))
	}
	// The cleaner and the data directory know nothing of a topic that kfake creates on first use.
	if settings[autoCreate] == "true" {
		if c.createsTopics = c.data != nil || o.RetainBytes > 0 || len(o.Config) > 0; !c.createsTopics {
			all = append(all, kfake.AllowAutoTopicCreation())
		}
	}
	if o.Versions != nil {
		all = append(all, kfake.MaxVersions(o.Versions))
	}
	if len(o.Users) > 0 {
		all = append(all, kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", c.owner.Name, c.owner.Password))
	}
	for _, user := range o.Users {
		for _, mechanism := range mechanisms {
			if user.Restricted {
				all = append(all, kfake.User(mechanism, user.Name, user.Password))
			} else {
				all = append(all, kfake.Superuser(mechanism, user.Name, user.Password))
			}
		}
	}
	return all
}

package wire

import (
	"context"
	"time"
)

// Conn is a connection to a broker. It is safe for concurrent use, and its errors are *diag.Finding values or the
// context's own.
type Conn interface {
	// Prepare makes a topic ready to be sent to, creating it if the broker does that on first use.
	// It may look up the topics that are about to be marked in the same request.
	Prepare(ctx context.Context, topic string, toRead ...string) error
	// Warm does what the first sends to a prepared topic would, so that this many at once find all ready.
	Warm(ctx context.Context, topic string, acks Acks, senders int) error
	// Route picks the partition of each message that has none, and refuses one that does not exist.
	Route(ctx context.Context, messages ...*Message) error
	// Send stores routed messages, in order within each partition, and gives each its offset.
	// It returns those that the broker acknowledged, which on an error may be some of them.
	Send(ctx context.Context, messages []*Message, acks Acks) ([]*Message, error)
	// Mark notes a position in each topic. It creates no topic: one that appears later is read from its start.
	Mark(ctx context.Context, topics []string, from From) ([]Mark, error)
	// NewReader returns a reader that watches nothing yet.
	NewReader(options ReadOptions) Reader
	// Topics lists the topics that exist.
	Topics(ctx context.Context) ([]string, error)
	Groups
	// Close ends every connection.
	Close()
}

// Acks is how many replicas must have a message before it is acknowledged.
type Acks int

// The choices of Acks.
const (
	AcksAll Acks = iota
	AcksLeader
	AcksNone
)

// From is where a mark is set. The zero value is the end of the topic.
type From struct {
	Earliest bool
	Time     time.Time
}

// Mark is a position in one topic: the next offset of each partition that existed. Any number of readers may share it.
type Mark struct {
	Topic   string
	Offsets map[int32]int64
	// Log, if set, is that of the messages that the offsets count. A reader fails if the topic has another by then.
	Log string
}

// ReadOptions are a reader's settings.
type ReadOptions struct {
	Uncommitted bool
	// OnlyMarked leaves out the partitions that the marks lack, which are otherwise new, and read from their start.
	OnlyMarked bool
	// Unmerged gives each partition's messages as they come, so that a slow partition holds up no other.
	Unmerged bool
}

// Reader reads on from marks. One goroutine uses it at a time.
type Reader interface {
	// Watch adds topics.
	Watch(marks ...Mark)
	// Next waits for messages: each partition's in order, and partitions merged by time. When ctx ends it returns
	// ctx's error, loses nothing, and may be called again. After Seal it returns io.EOF at the end, and then
	// reads on.
	Next(ctx context.Context) ([]*Message, error)
	// Seal fixes the end at what the topics hold now. It fails if the broker cannot be reached,
	// so that a broken reader is never taken for a silent topic.
	Seal(ctx context.Context) error
	// Status tells how far each topic was read.
	Status() []TopicStatus
	// Close releases the reader without waiting for the broker.
	Close()
}

// TopicStatus is a reader's progress in one topic. A topic that does not exist has no partitions, here or elsewhere.
type TopicStatus struct {
	Topic      string
	Partitions []PartitionStatus
	// Elsewhere counts the partitions that other members of the reader's group have.
	Elsewhere int
}

// PartitionStatus is a reader's progress in one partition.
type PartitionStatus struct {
	Partition   int32
	Start, Next int64
	End         int64 // known after Seal
	Blocked     bool  // by a transaction that is still open
}

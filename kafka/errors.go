package kafka

import (
	"errors"
	"io"
	"net"
	"slices"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kerr"

	"apigenie/internal/diag"
)

// transient is a failure that may pass, such as a change of leader.
type transient struct {
	*diag.Finding
	// uncertain is whether the broker may have carried out the request all the same.
	uncertain bool
}

func (t transient) Unwrap() error { return t.Finding }

func isTransient(err error) bool {
	_, ok := errors.AsType[transient](err)
	return ok
}

// absent is a broker that was there, and has stayed away for so long that no request waits for it. A reader still does.
type absent struct{ *diag.Finding }

func (a absent) Unwrap() error { return a.Finding }

func isAbsent(err error) bool {
	_, ok := errors.AsType[absent](err)
	return ok
}

// worse prefers an error that will not pass.
func worse(a, b error) error {
	if a == nil || b != nil && isTransient(a) && !isTransient(b) {
		return b
	}
	return a
}

func isConnectionLoss(err error) bool {
	_, isNetwork := errors.AsType[net.Error](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, sarama.ErrNotConnected)
}

// access is what a request does to a topic or a group.
type access struct {
	verb, right, code string
}

var (
	describing    = access{"see", "Describe", "read.failed"}
	reading       = access{"read", "Read", "read.failed"}
	writing       = access{"write to", "Write", "send.refused"}
	watchingGroup = access{"see", "Describe", "group.failed"}
	joiningGroup  = access{"read in", "Read", "group.failed"}
)

var refusalHints = map[sarama.KError]string{
	sarama.ErrMessageSizeTooLarge:       "the record is over the size limit: send less, or raise the topic's max.message.bytes",
	sarama.ErrInvalidRecord:             "a compacted topic needs a key on every record",
	sarama.ErrInvalidTimestamp:          "the record's time is further from the broker's clock than the topic allows",
	sarama.ErrNotEnoughReplicas:         "fewer replicas are in sync than the topic's min.insync.replicas",
	sarama.ErrInconsistentGroupProtocol: "its other members offer neither the range nor the roundrobin assignor: use a group of the test's own",
	sarama.ErrOffsetOutOfRange:          "the log was cut or the topic deleted while it was being read, so records may have been missed",
}

// uncertainCodes may come after the records have been written.
var uncertainCodes = []sarama.KError{
	sarama.ErrRequestTimedOut, sarama.ErrNotEnoughReplicasAfterAppend, sarama.ErrNetworkException, sarama.ErrKafkaStorageError,
}

// refusal turns a broker's error code into an error, which is nil for no error.
func (a access) refusal(code sarama.KError, what string) error {
	if code == sarama.ErrNoError {
		return nil
	}
	named := kerr.TypedErrorForCode(int16(code))
	if code == sarama.ErrTopicAuthorizationFailed {
		return diag.Errorf("topic.denied", "not authorized to %s %s (%s)", a.verb, what, named.Message).
			WithHint("the user needs an ACL that allows %s on this topic", a.right)
	}
	if code == sarama.ErrGroupAuthorizationFailed {
		return diag.Errorf("group.denied", "not authorized to %s %s (%s)", a.verb, what, named.Message).
			WithHint("the user needs an ACL that allows %s on this group", a.right)
	}
	finding := diag.Errorf(a.code, "the broker refused to let us %s %s: %s", a.verb, what, named.Message)
	finding.Details, finding.Hint = []string{named.Description}, refusalHints[code]
	switch {
	case code == sarama.ErrInvalidMessage: // which no retry mends
		if a == writing { // older brokers refuse a keyless record so
			finding.Hint = refusalHints[sarama.ErrInvalidRecord]
		}
	case named.Retriable:
		return transient{finding, slices.Contains(uncertainCodes, code)}
	}
	return finding
}

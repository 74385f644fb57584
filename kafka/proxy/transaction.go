package proxy

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

const maxHeldBytes = 512 << 20

// transaction is what counts only if its producer commits.
type transaction struct {
	epoch    int16
	messages []*wire.Message
	bytes    int
	commits  []func()
}

// transaction returns a producer's open transaction. A new epoch means that the one before was aborted.
func (t *traffic) transaction(producer int64, epoch int16) *transaction {
	if open := t.transactions[producer]; open != nil && open.epoch < epoch {
		t.aborted += len(t.release(producer).messages)
	}
	if t.transactions[producer] == nil {
		t.transactions[producer] = &transaction{epoch: epoch}
	}
	return t.transactions[producer]
}

func (t *traffic) release(producer int64) *transaction {
	open := t.transactions[producer]
	delete(t.transactions, producer)
	t.heldBytes -= open.bytes
	return open
}

func (t *traffic) hold(producer int64, epoch int16, messages []*wire.Message) error {
	const overhead = 200
	open := t.transaction(producer, epoch)
	for _, m := range messages {
		size := len(m.Key) + len(m.Value) + overhead
		open.messages, open.bytes, t.heldBytes = append(open.messages, m), open.bytes+size, t.heldBytes+size
	}
	if t.heldBytes > maxHeldBytes {
		return diag.Errorf("limit.exceeded", "the open transactions hold more than the limit of %d MiB", maxHeldBytes>>20)
	}
	return nil
}

func (t *traffic) endTransaction(request *kmsg.EndTxnRequest, response *kmsg.EndTxnResponse) error {
	if response.ErrorCode != 0 {
		return nil
	}
	if t.transaction(request.ProducerID, request.ProducerEpoch).epoch != request.ProducerEpoch { // a repeat, after the next has begun
		return nil
	}
	ended := t.release(request.ProducerID)
	if !request.Commit {
		t.aborted += len(ended.messages)
		return nil
	}
	for _, commit := range ended.commits {
		commit()
	}
	return t.options.Produced(ended.messages)
}

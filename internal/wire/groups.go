package wire

import (
	"context"

	"apigenie/internal/diag"
)

// Groups is what a broker offers for consumer groups. Only Join changes one.
type Groups interface {
	// Join returns a reader of the partitions that the group gives it. It reads on from the group's commits,
	// and from the marks where there are none.
	Join(ctx context.Context, marks []Mark, options MemberOptions) (Member, error)
	// Committed returns a group's commits for the marks' partitions, leaving out those that have none.
	Committed(ctx context.Context, group string, partitions []Mark) ([]Mark, error)
	// Assigned returns the partitions that a group's members hold, by topic, and the group's state.
	Assigned(ctx context.Context, group string) (assigned map[string][]int32, state string, err error)
}

// NoGroups is the Groups of a protocol that has none.
type NoGroups struct{}

func errNoGroups() error { return diag.Errorf("group.failed", "only Kafka has consumer groups") }

// Join fails.
func (NoGroups) Join(context.Context, []Mark, MemberOptions) (Member, error) {
	return nil, errNoGroups()
}

// Committed fails.
func (NoGroups) Committed(context.Context, string, []Mark) ([]Mark, error) { return nil, errNoGroups() }

// Assigned fails.
func (NoGroups) Assigned(context.Context, string) (map[string][]int32, string, error) {
	return nil, "", errNoGroups()
}

// MemberOptions are a member's settings.
type MemberOptions struct {
	ReadOptions
	Group string
	// SkipBacklog starts at the marks even where the group's commits lie before them. No commit passes what it skips.
	SkipBacklog bool
}

// Member is a reader in a consumer group. Close leaves the group.
type Member interface {
	Reader
	// KeepUp takes part in a rebalance, if there is one. Next does that too.
	KeepUp(ctx context.Context) error
	// Done says that a message has been dealt with, along with those before it in its partition.
	Done(m *Message)
	// Hold keeps every commit short of a message, which is then left for the group's next member.
	Hold(m *Message)
	// Commit stores how far that is, in the partitions where anything was done.
	Commit(ctx context.Context) error
}

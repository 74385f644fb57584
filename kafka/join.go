package kafka

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

// joinOnce returns the member's partitions, or nil if it has to try again.
func (m *member) joinOnce(ctx context.Context) (assigned map[string][]int32, err error) {
	request := &sarama.JoinGroupRequest{
		Version: 4, GroupId: m.options.Group, MemberId: m.id, ProtocolType: "consumer",
		SessionTimeout: int32(sessionTimeout.Milliseconds()), RebalanceTimeout: int32(sessionTimeout.Milliseconds()),
	}
	for _, strategy := range strategies() {
		if err := request.AddGroupProtocolMetadata(strategy.Name(), &sarama.ConsumerGroupMemberMetadata{Topics: namesOf(m.marks)}); err != nil {
			return nil, err
		}
	}
	var joined *sarama.JoinGroupResponse
	err = m.ask(ctx, func(b *sarama.Broker) (code sarama.KError, err error) {
		if joined, err = b.JoinGroup(request); err != nil || endsGeneration(joined.Err) {
			return sarama.ErrNoError, err
		}
		return joined.Err, nil
	})
	if err != nil {
		return nil, err
	}
	if m.id, m.generation = joined.MemberId, joined.GenerationId; joined.Err != sarama.ErrNoError {
		if joined.Err == sarama.ErrUnknownMemberId {
			m.id = ""
		}
		return nil, nil
	}
	sync := &sarama.SyncGroupRequest{Version: 2, GroupId: m.options.Group, GenerationId: m.generation, MemberId: m.id}
	if joined.LeaderId == m.id {
		if err := m.assign(ctx, joined, sync); err != nil {
			return nil, err
		}
	}
	err = m.ask(ctx, func(b *sarama.Broker) (sarama.KError, error) {
		synced, err := b.SyncGroup(sync)
		if err != nil || endsGeneration(synced.Err) {
			return sarama.ErrNoError, err
		}
		if synced.Err != sarama.ErrNoError {
			return synced.Err, nil
		}
		if assigned = map[string][]int32{}; len(synced.MemberAssignment) == 0 {
			return sarama.ErrNoError, nil
		}
		own, err := synced.GetMemberAssignment()
		maps.Copy(assigned, own.Topics)
		return sarama.ErrNoError, err
	})
	return assigned, err
}

// strategies are those that the Java and librdkafka consumers offer by default.
func strategies() []sarama.BalanceStrategy {
	return []sarama.BalanceStrategy{sarama.NewBalanceStrategyRange(), sarama.NewBalanceStrategyRoundRobin()}
}

// assign divides the partitions, as the member that the group has chosen to lead.
func (m *member) assign(ctx context.Context, joined *sarama.JoinGroupResponse, sync *sarama.SyncGroupRequest) error {
	members, err := joined.GetMembers()
	if err != nil {
		return groupError(m.options.Group, "a member's subscription cannot be read: %v", err)
	}
	var names []string
	for _, other := range members {
		names = append(names, other.Topics...)
	}
	slices.Sort(names)
	topics, err := m.cluster.describe(ctx, slices.Compact(names), lookup{})
	if err != nil {
		return err
	}
	partitions := map[string][]int32{}
	for name, t := range topics {
		for partition := range int32(len(t.leaders)) {
			partitions[name] = append(partitions[name], partition)
		}
	}
	var plan sarama.BalanceStrategyPlan
	for _, strategy := range strategies() {
		if strategy.Name() == joined.GroupProtocol && len(partitions) > 0 {
			plan, err = strategy.Plan(members, partitions)
		}
	}
	for id := range members {
		err = errors.Join(err, sync.AddGroupAssignmentMember(id, &sarama.ConsumerGroupMemberAssignment{Topics: plan[id]}))
	}
	if err != nil {
		return groupError(m.options.Group, "the partitions cannot be divided: %v", err)
	}
	return nil
}

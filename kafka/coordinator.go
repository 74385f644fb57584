package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/IBM/sarama"

	"apigenie/internal/diag"
	"apigenie/internal/wire"
)

// askCoordinator makes a request of a group's coordinator, until it gets an answer that is not about to change.
// Request returns the code in the answer.
func (c *Cluster) askCoordinator(ctx context.Context, group string, a access, request func(*sarama.Broker) (sarama.KError, error)) error {
	return c.retry(ctx, func(again bool) error {
		address, err := c.coordinator(ctx, group, again)
		if err != nil {
			return err
		}
		var code sarama.KError
		err = c.call(ctx, address, func(b *sarama.Broker) (err error) {
			code, err = request(b)
			return err
		})
		if err != nil {
			return err
		}
		return a.refusal(code, "the group "+group)
	})
}

func (c *Cluster) coordinator(ctx context.Context, group string, fresh bool) (string, error) {
	if known, ok := c.coordinators.Load(group); ok && !fresh {
		return known.(string), nil
	}
	found, err := callAny(ctx, c, func(b *sarama.Broker) (*sarama.FindCoordinatorResponse, error) {
		return b.FindCoordinator(&sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: group})
	})
	if err != nil {
		return "", err
	}
	if found.Err != sarama.ErrNoError {
		return "", watchingGroup.refusal(found.Err, "the group "+group)
	}
	c.coordinators.Store(group, found.Coordinator.Addr())
	return found.Coordinator.Addr(), nil
}

// Committed implements wire.Groups.
func (c *Cluster) Committed(ctx context.Context, group string, partitions []wire.Mark) ([]wire.Mark, error) {
	commits := make([]wire.Mark, len(partitions))
	return commits, c.askCoordinator(ctx, group, watchingGroup, func(b *sarama.Broker) (sarama.KError, error) {
		request := &sarama.OffsetFetchRequest{Version: 5, ConsumerGroup: group}
		request.ZeroPartitions()
		for i, mark := range partitions {
			commits[i] = wire.Mark{Topic: mark.Topic, Offsets: map[int32]int64{}}
			for partition := range mark.Offsets {
				request.AddPartition(mark.Topic, partition)
			}
		}
		response, err := b.FetchOffset(request)
		if err != nil || response.Err == sarama.ErrGroupIDNotFound {
			return sarama.ErrNoError, err
		}
		for i, mark := range partitions {
			for partition, block := range response.Blocks[mark.Topic] {
				if block.Err != sarama.ErrNoError {
					return block.Err, nil
				}
				if block.Offset >= 0 {
					commits[i].Offsets[partition] = block.Offset
				}
			}
		}
		return response.Err, nil
	})
}

// Assigned implements wire.Groups, for both of Kafka's group protocols.
func (c *Cluster) Assigned(ctx context.Context, group string) (assigned map[string][]int32, state string, err error) {
	err = c.askCoordinator(ctx, group, watchingGroup, func(b *sarama.Broker) (sarama.KError, error) {
		assigned, state = map[string][]int32{}, "Dead"
		classic, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 3, Groups: []string{group}})
		if err != nil || len(classic.Groups) != 1 {
			return sarama.ErrUnknown, err
		}
		described := classic.Groups[0]
		if code := sarama.KError(described.ErrorCode); code != sarama.ErrNoError && code != sarama.ErrGroupIDNotFound {
			return code, nil
		}
		for _, member := range described.Members {
			if own, _ := member.GetMemberAssignment(); own != nil {
				for topic, partitions := range own.Topics {
					assigned[topic] = append(assigned[topic], partitions...)
				}
			}
		}
		if len(described.Members) > 0 || described.State == "Empty" {
			state = described.State
			return sarama.ErrNoError, nil
		}
		modern, err := b.ConsumerGroupDescribe(&sarama.ConsumerGroupDescribeRequest{GroupIDs: []string{group}})
		if errors.Is(err, sarama.ErrUnsupportedVersion) {
			return sarama.ErrNoError, nil
		}
		if err != nil || len(modern.Groups) != 1 {
			return sarama.ErrUnknown, err
		}
		switch code := modern.Groups[0].ErrorCode; code {
		case sarama.ErrNoError:
		case sarama.ErrGroupIDNotFound, sarama.ErrUnsupportedVersion:
			return sarama.ErrNoError, nil
		default:
			return code, nil
		}
		state = modern.Groups[0].GroupState
		for _, member := range modern.Groups[0].Members {
			for _, own := range member.Assignment.TopicPartitions {
				assigned[own.TopicName] = slices.Concat(assigned[own.TopicName], own.Partitions)
			}
		}
		return sarama.ErrNoError, nil
	})
	return assigned, state, err
}

func groupError(group, format string, args ...any) *diag.Finding {
	return diag.Errorf("group.failed", "in the group %s, %s", group, fmt.Sprintf(format, args...))
}

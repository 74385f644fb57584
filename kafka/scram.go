package kafka

import (
	"errors"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

// newScram returns sarama's generator of SCRAM clients, or nil for another mechanism. Its clients share one
// scram.Client, which derives the key once for all connections.
func newScram(c Credentials) func() sarama.SCRAMClient {
	hash := map[string]scram.HashGeneratorFcn{ScramSHA256: scram.SHA256, ScramSHA512: scram.SHA512}[c.Mechanism]
	if hash == nil {
		return nil
	}
	// Kafka does not apply SASLprep, so a prepared password would not match.
	client, err := hash.NewClientUnprepped(c.Username, c.Password, "")
	return func() sarama.SCRAMClient { return &scramConversation{client: client, err: err} }
}

type scramConversation struct {
	*scram.ClientConversation
	client *scram.Client
	err    error
}

func (s *scramConversation) Begin(string, string, string) error {
	if s.err != nil {
		return errors.New("the credentials cannot be used with SCRAM")
	}
	s.ClientConversation = s.client.NewConversation()
	return nil
}

package kafkatest

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"apigenie/kafka/frame"
)

// conn stands between a client and kfake, where it can refuse what kfake would crash on, and mend its answers.
type conn struct {
	net.Conn
	owner *listener
	// held is what has been read of the current request and not yet passed on, and rest is how much more it has.
	held []byte
	rest int
	// watched holds the frame.Header of each request whose answer needs mending or noting, by its correlation id.
	watched  sync.Map
	loggedIn atomic.Bool
}

func (c *conn) Read(p []byte) (n int, err error) {
	if len(c.held) == 0 && c.rest == 0 {
		if err := c.nextRequest(); err != nil {
			return 0, err
		}
	}
	if len(c.held) > 0 {
		n = copy(p, c.held)
		c.held = c.held[n:]
		return n, nil
	}
	n, err = c.Conn.Read(p[:min(len(p), c.rest)])
	c.rest -= n
	return n, err
}

func (c *conn) nextRequest() error {
	start := make([]byte, frame.HeaderLength)
	if _, err := io.ReadFull(c.Conn, start); err != nil {
		return err
	}
	header, err := frame.ParseHeader(start)
	if err != nil {
		return err
	}
	cluster := c.owner.cluster
	trusted := c.loggedIn.Load() || len(cluster.options.Users) == 0
	c.held, c.rest = start, header.Length-len(start)
	switch header.Key {
	case kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs:
		c.watched.Store(header.ID, header)
	case kmsg.SASLAuthenticate:
		c.watched.Store(header.ID, header)
		request, err := c.wholeRequest(header)
		// To kfake, a user that does not exist has the empty password.
		if err == nil && bytes.HasSuffix(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes, []byte{0}) {
			return kerr.SaslAuthenticationFailed
		}
		return err
	case kmsg.Metadata:
		if cluster.createsTopics && trusted {
			request, err := c.wholeRequest(header)
			if err != nil {
				return err
			}
			cluster.createOnFirstUse(request.(*kmsg.MetadataRequest))
		}
	case kmsg.Produce:
		cluster.requireKeys()
		cluster.makeRoom(header.Length)
	default:
		if kmsg.RequestForKey(header.Key.Int16()) == nil {
			return frame.ErrNotKafka
		}
	}
	return nil
}

func (c *conn) wholeRequest(header frame.Header) (kmsg.Request, error) {
	c.held, c.rest = append(c.held, make([]byte, c.rest)...), 0
	if _, err := io.ReadFull(c.Conn, c.held[frame.HeaderLength:]); err != nil {
		return nil, err
	}
	return header.Request(c.held)
}

// Write is given one whole answer at a time.
func (c *conn) Write(answer []byte) (int, error) {
	mended := answer
	if watched, ok := c.watched.LoadAndDelete(frame.ResponseID(answer)); ok {
		header := watched.(frame.Header)
		if response, err := header.Response(answer); err == nil {
			c.mend(response)
			mended = header.Answer(response)
		}
	}
	_, err := c.Conn.Write(mended)
	return len(answer), err
}

func (c *conn) mend(response kmsg.Response) {
	switch r := response.(type) {
	case *kmsg.ApiVersionsResponse:
		// librdkafka neither compresses nor logs in unless version 0 is offered, though it never uses it.
		for i, offered := range r.ApiKeys {
			if key := kmsg.Key(offered.ApiKey); key == kmsg.Produce || key == kmsg.SASLHandshake {
				r.ApiKeys[i].MinVersion = 0
			}
		}
	case *kmsg.SASLHandshakeResponse:
		r.SupportedMechanisms = mechanisms // kafkajs looks for its own among them
	case *kmsg.SASLAuthenticateResponse:
		// PLAIN ends with nothing, and SCRAM with the server's proof.
		c.loggedIn.Store(r.ErrorCode == 0 && (len(r.SASLAuthBytes) == 0 || bytes.HasPrefix(r.SASLAuthBytes, []byte("v="))))
	case *kmsg.CreateTopicsResponse, *kmsg.DeleteTopicsResponse, *kmsg.AlterConfigsResponse, *kmsg.IncrementalAlterConfigsResponse:
		c.owner.cluster.compaction.stale.Store(true) // only now is the change sure to show
	}
}

// Close first refuses a login that kfake is hanging up on, or the client would try it again for ever.
func (c *conn) Close() error {
	c.watched.Range(func(id, watched any) bool {
		if header := watched.(frame.Header); header.Key == kmsg.SASLAuthenticate && c.watched.CompareAndDelete(id, watched) {
			_ = c.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = c.Conn.Write(header.Answer(&kmsg.SASLAuthenticateResponse{
				Version: header.Version, ErrorCode: kerr.SaslAuthenticationFailed.Code, ErrorMessage: new("Authentication failed: Invalid username or password"),
			}))
		}
		return true
	})
	c.owner.forget(c.Conn)
	return c.Conn.Close()
}

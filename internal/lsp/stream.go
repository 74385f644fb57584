package lsp

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/textproto"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
)

// stream answers a message that it cannot understand and reads on, where the library's would end the connection.
type stream struct {
	jsonrpc2.ObjectStream
	in  *textproto.Reader
	log *log.Logger
}

func newStream(in io.Reader, out io.Writer, log *log.Logger) stream {
	return stream{jsonrpc2.NewBufferedStream(pipe{in, out}, jsonrpc2.VSCodeObjectCodec{}), textproto.NewReader(bufio.NewReader(in)), log}
}

// ReadObject logs why it cannot read on. The library would do that only after it has let the server end.
func (s stream) ReadObject(message any) error {
	err := s.read(message)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		s.log.Print("protocol error: ", err)
	}
	return err
}

func (s stream) read(message any) error {
	for {
		header, err := s.in.ReadMIMEHeader()
		if err != nil {
			return err
		}
		length, err := strconv.ParseUint(header.Get("Content-Length"), 10, 31)
		if err != nil {
			return errors.New("a message has no valid Content-Length, so the next one cannot be found")
		}
		content, err := io.ReadAll(io.LimitReader(s.in.R, int64(length)))
		if err != nil {
			return err
		}
		if json.Unmarshal(content, message) == nil {
			return nil
		}
		// The library's error is not passed on, since it may quote the message.
		failure := jsonrpc2.Error{Code: jsonrpc2.CodeParseError, Message: "the message is not JSON"}
		if json.Valid(content) {
			failure = jsonrpc2.Error{Code: jsonrpc2.CodeInvalidRequest, Message: "the message is not a request, a notification or a response"}
		}
		if err := s.WriteObject(object{"jsonrpc": "2.0", "id": nil, "error": &failure}); err != nil {
			return err
		}
	}
}

type pipe struct {
	io.Reader
	io.Writer
}

func (pipe) Close() error { return nil }

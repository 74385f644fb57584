// Package replay sends a recording again, checks it against a contract, and compares what a service makes of it with
// what was recorded. It reads the whole recording once before it sends any of it.
package replay

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"apigenie/asyncapi"
	"apigenie/internal/codec"
	"apigenie/internal/diag"
	"apigenie/internal/recording"
	"apigenie/internal/secret"
	"apigenie/internal/wire"
)

// Options say which records are taken, and what is done with them.
type Options struct {
	// Side, the topics in Only and Passes, where they are set, choose the input. AllSides accepts a recording that has both.
	Side     recording.Side
	AllSides bool
	Only     []string
	Passes   func(*wire.Message) bool
	// Outputs, if set, are the topics whose records are the service's output. Without them, that is all that it produced.
	// Compare is nil if there is no output, and all may be input.
	Outputs []string
	Compare *Comparison

	// Rename maps recorded topics to the target's.
	Rename map[string]string
	// Speed is a multiple of the recorded pace, or 0 for as fast as can be.
	Speed                                        float64
	Restamp, Repartition, AllowOld, CreateTopics bool
	Acks                                         wire.Acks
	Read                                         wire.ReadOptions
	// Patience bounds a request.
	Patience time.Duration

	Contract *asyncapi.Contract
	Codecs   codec.Codecs
	Secrets  *secret.Set
}

// Replay is one recording, and what has come of it.
type Replay struct {
	Options
	Verdict

	file    *io.SectionReader
	heading recording.Heading
	// inputs is by the target's name.
	inputs   map[string]*input
	expected []*output
	// skipped marks, by line, the records that are not input. A filter is so applied only once.
	skipped []uint64
}

// input is what is to be sent to a topic.
type input struct {
	count      int64
	oldest     time.Time
	overLine   int // of a record whose timestamp cannot be sent
	partitions int // that the records need
	had        int // where they were recorded
}

// New returns a replay that has read nothing yet.
func New(name string, file *io.SectionReader, options Options) *Replay {
	return &Replay{Options: options, file: file, inputs: map[string]*input{}, Version: verdictVersion, File: name, Topics: []*Topic{}}
}

func (r *Replay) target(topic string) string {
	if len(r.Rename) == 0 {
		return topic
	}
	return cmp.Or(r.Rename[topic], topic)
}

// each reads the recording from its start.
func (r *Replay) each(ctx context.Context, skim bool, take func([]recording.Record) error) (*recording.Reader, error) {
	reader, err := recording.NewReader(io.NewSectionReader(r.file, 0, r.file.Size()), r.File)
	if err == nil && skim {
		reader.Skim()
	}
	for err == nil {
		var records []recording.Record
		if records, err = reader.Next(); err == nil {
			err = cmp.Or(ctx.Err(), take(records))
		} else if errors.Is(err, io.EOF) {
			return reader, nil
		}
	}
	return nil, err
}

func (r *Replay) isOutput(record *recording.Record) bool {
	if r.Compare == nil || record.Side == recording.Fetched {
		return false
	}
	return slices.Contains(r.Outputs, record.Topic) || len(r.Outputs) == 0 && record.Side == recording.Produced
}

func (r *Replay) isInput(record *recording.Record) bool {
	return (r.Side == "" || record.Side == r.Side) && (len(r.Only) == 0 || slices.Contains(r.Only, record.Topic)) &&
		(r.Compare == nil || record.Side != recording.Produced)
}

func (r *Replay) skip(line int) {
	for len(r.skipped) <= line/64 {
		r.skipped = append(r.skipped, 0)
	}
	r.skipped[line/64] |= 1 << (line % 64)
}

func (r *Replay) isSkipped(line int) bool {
	return line/64 < len(r.skipped) && r.skipped[line/64]&(1<<(line%64)) != 0
}

// Survey reads the whole recording, and chooses the input and the output. The error is for a recording or a choice that
// cannot be used, and what breaks the contract is among the findings.
func (r *Replay) Survey(ctx context.Context) error {
	var all, selected, bytes int
	var last string
	var in *input
	topics, sides := map[string]bool{}, map[recording.Side]bool{}
	reader, err := r.each(ctx, r.Passes == nil && r.Contract == nil && r.Compare == nil, func(records []recording.Record) error {
		for i := range records {
			record := &records[i]
			if all++; record.Topic != last {
				last, in, topics[record.Topic] = record.Topic, nil, true
			}
			isOutput := r.isOutput(record)
			taken := (isOutput || r.isInput(record)) && (r.Passes == nil || r.Passes(&record.Message))
			if taken && r.Contract != nil {
				r.check(record)
			}
			if !taken || isOutput {
				if r.skip(record.Line); taken {
					r.expected, bytes = append(r.expected, &output{Message: record.Detach(), line: record.Line}), bytes+weight(&record.Message)
				}
				continue
			}
			if in == nil {
				in = cmp.Or(r.inputs[r.target(last)], &input{})
				r.inputs[r.target(last)] = in
			}
			if selected++; record.Side != "" {
				sides[record.Side] = true
			}
			in.count, in.partitions = in.count+1, max(in.partitions, int(record.Partition)+1)
			if !record.Time.IsZero() && (in.oldest.IsZero() || record.Time.Before(in.oldest)) {
				in.oldest = record.Time
			}
			if record.Time.Unix() > lastSecond {
				in.overLine = cmp.Or(in.overLine, record.Line)
			}
		}
		return checkWeight(bytes, "the recorded output")
	})
	if err != nil {
		return err
	}
	if r.heading, r.Selected = reader.Heading, selected; reader.CutAt > 0 {
		r.Cut = true
		r.warn(diag.Errorf("recording.cut", "%s breaks off in line %d; the %s before it are whole", r.File, reader.CutAt, diag.Count(all, "record")))
	}
	for topic := range topics {
		if in := r.inputs[r.target(topic)]; in != nil {
			in.had = max(in.had, r.heading.Partitions[topic])
		}
	}
	return r.checkChoice(slices.Sorted(maps.Keys(topics)), all, len(sides))
}

func (r *Replay) checkChoice(topics []string, all, sides int) error {
	if all == 0 {
		return diag.Errorf("recording.empty", "%s has no records", r.File)
	}
	for _, named := range slices.Concat(r.Only, r.Outputs, slices.Sorted(maps.Keys(r.Rename))) {
		if !slices.Contains(topics, named) {
			return diag.Errorf("filter.empty", "%s has no record of the topic %s", r.File, named).Suggesting(named, topics)
		}
	}
	switch {
	case r.Selected == 0:
		return diag.Errorf("filter.empty", "the filter selects no input among the %s of %s", diag.Count(all, "record"), r.File)
	case sides > 1 && !r.AllSides:
		return diag.Errorf("usage", "%s has both what an application fetched and what it produced", r.File).WithHint("choose with --side fetched, produced or all")
	case r.Compare != nil && len(r.expected) == 0:
		return diag.Errorf("filter.empty", "no record of %s is selected as output to compare with", r.File).
			WithHint("in a recording of topics, name those that the service writes with --output-topic; --where applies to the output too")
	}
	return nil
}

// Input returns the chosen records, whole. It is for a recording of modest size.
func (r *Replay) Input(ctx context.Context) (messages []*wire.Message, err error) {
	bytes := 0
	_, err = r.each(ctx, false, func(records []recording.Record) error {
		for i := range records {
			if !r.isSkipped(records[i].Line) {
				m := records[i].Detach()
				if m.Topic, messages, bytes = r.target(m.Topic), append(messages, m), bytes+weight(m); r.Repartition {
					m.Partition = wire.Unset
				}
			}
		}
		return checkWeight(bytes, "the input")
	})
	return messages, err
}

// maxHeldBytes bounds the records that are held in memory.
const maxHeldBytes = 256 << 20

func weight(m *wire.Message) int {
	const overhead = 200
	bytes := len(m.Key) + len(m.Value) + overhead
	for _, h := range m.Headers {
		bytes += len(h.Name) + len(h.Value)
	}
	return bytes
}

func checkWeight(bytes int, what string) error {
	if bytes > maxHeldBytes {
		return diag.Errorf("limit.exceeded", "%s is over the limit of %d MiB", what, maxHeldBytes>>20).WithHint("take a part of the recording")
	}
	return nil
}

package main

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"apigenie/regions"
)

// shard is --shard. The zero value is the whole suite.
type shard struct{ index, count int }

func (s *shard) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var indexErr, countErr error
	s.index, indexErr = strconv.Atoi(index)
	if s.count, countErr = strconv.Atoi(count); indexErr != nil || countErr != nil || s.index < 1 || s.index > s.count {
		return errors.New("it must be I/N with I from 1 to N, such as 2/4")
	}
	return nil
}

func (s *shard) String() string { return "" }
func (s *shard) Type() string   { return "I/N" }

// take deals the files out in the order of their paths, so that neither the order of the arguments nor the machine
// matters. Those that send nothing come last, which keeps the shares even.
func (s shard) take(plans []*regions.Plan) []*regions.Plan {
	if s.count == 0 {
		return plans
	}
	keys, mine := map[*regions.Plan]string{}, map[*regions.Plan]bool{}
	for _, plan := range plans {
		keys[plan] = map[bool]string{true: "0", false: "1"}[sends(plan)] + filepath.ToSlash(absolute(plan.File.Source.Name))
	}
	for i, plan := range slices.SortedFunc(slices.Values(plans), func(a, b *regions.Plan) int { return cmp.Compare(keys[a], keys[b]) }) {
		mine[plan] = i%s.count == s.index-1
	}
	return slices.DeleteFunc(slices.Clone(plans), func(plan *regions.Plan) bool { return !mine[plan] })
}

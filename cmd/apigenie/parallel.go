package main

import (
	"context"
	"fmt"
	"sync"

	"apigenie/regions"
	"apigenie/reporter"
)

// runAtOnce runs up to limit files at the same time. Files that could take each other's records keep their order.
func runAtOnce(ctx context.Context, session *regions.Session, plans []*regions.Plan, limit int, report *reporter.Reporter) {
	footprints, ended := make([]*regions.Footprint, len(plans)), make([]chan struct{}, len(plans))
	after, held, example := make([][]chan struct{}, len(plans)), 0, ""
	for i, plan := range plans {
		footprints[i], ended[i] = plan.Footprint(), make(chan struct{})
		for j := range i {
			if why := footprints[i].Clash(footprints[j]); why != "" {
				if after[i] = append(after[i], ended[j]); example == "" {
					example = fmt.Sprintf("%s waits for %s, since %s", plan.File.Source.Name, plans[j].File.Source.Name, why)
				}
			}
		}
		held += min(len(after[i]), 1)
	}
	if held > 1 {
		example += fmt.Sprintf("; %d of %d files wait in such a way", held, len(plans))
	}
	report.Aside(example)

	var running sync.WaitGroup
	slots := make(chan struct{}, limit)
	for i, plan := range plans {
		if after[i] == nil { // taken here, so that these files start in order
			slots <- struct{}{}
		}
		running.Go(func() {
			for _, earlier := range after[i] {
				<-earlier
			}
			if after[i] != nil {
				slots <- struct{}{}
			}
			batch := report.NewBatch()
			session.RunApart(ctx, plan, batch)
			batch.Flush()
			close(ended[i])
			<-slots
		})
	}
	running.Wait()
}

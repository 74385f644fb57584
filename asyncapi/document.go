// Package asyncapi reads AsyncAPI 2.x and 3.x documents, and checks records against them.
//
// A document speaks for the application. Loading refuses only what cannot be read: a part that is broken fails the
// records that need it, and nothing that could not be checked passes.
package asyncapi

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"apigenie/asyncapi/internal/schema"
	"apigenie/asyncapi/internal/tree"
	"apigenie/internal/diag"
)

// Document is a loaded document. It is safe for concurrent use.
type Document struct {
	Path       string
	Version    string
	Title      string
	Channels   []*Channel
	Operations []*Operation

	root *tree.Node
	v3   bool
	// faults are the parts that could not be read, and broken says that an operation is among them.
	faults diag.List
	broken *diag.Finding

	// mu guards the resolver once the document is loaded: messages compile when they are first needed.
	mu       sync.Mutex
	resolver *tree.Resolver
	schemas  *schema.Compiler
	messages map[*tree.Node]*Message
	channels map[*tree.Node]*Channel

	contract func() *Contract // of this document alone
	views    sync.Map         // channelOn to *Channel
	samples  sync.Map         // Use to *wire.Message
}

// Load reads a document, and the files that its channels and operations refer to. The error is a *diag.Finding.
func Load(path string, read diag.ReadFunc) (*Document, error) {
	d := &Document{Path: path, resolver: tree.NewResolver(read), messages: map[*tree.Node]*Message{}, channels: map[*tree.Node]*Channel{}}
	d.contract = sync.OnceValue(func() *Contract { return NewContract(d) })
	var err error
	if d.root, err = d.resolver.Load(path); err != nil {
		return nil, err
	}
	version := d.root.Get("asyncapi")
	d.Version, d.Title = version.Text(), d.get(d.root, "info", "title").Text()
	major, _, _ := strings.Cut(d.Version, ".")
	switch d.v3 = major == "3"; {
	case version == nil:
		return nil, diag.Errorf("spec.version", "this is not an AsyncAPI document").At(d.root.Span()).WithHint("one starts with a line such as asyncapi: 3.0.0")
	case major != "2" && major != "3":
		return nil, diag.Errorf("spec.version", "AsyncAPI %s is not supported", d.Version).At(version.Span()).WithHint("versions 2 and 3 are")
	}
	d.schemas = schema.NewCompiler(d.resolver, d.get(d.root, "components", "schemas"))
	for _, entry := range d.get(d.root, "channels").Members() {
		if !strings.HasPrefix(entry.Key, "x-") || cmp.Or(entry.Get("address"), entry.Get("publish"), entry.Get("subscribe"), entry.Ref()) != nil {
			d.Channels = append(d.Channels, d.newChannel(entry))
		}
	}
	if d.v3 {
		for _, entry := range d.get(d.root, "operations").Members() {
			d.loadOperation(entry)
		}
	} else {
		for _, channel := range d.Channels {
			d.loadOperationV2(channel, "publish", Receive)
			d.loadOperationV2(channel, "subscribe", Send)
		}
	}
	for _, operation := range d.Operations {
		operation.link()
	}
	return d, nil
}

// lookup follows keys from n, through references.
func (d *Document) lookup(n *tree.Node, keys ...string) (*tree.Node, error) {
	n, err := d.resolver.Resolve(n)
	for i := 0; i < len(keys) && err == nil; i++ {
		n, err = d.resolver.Resolve(n.Get(keys[i]))
	}
	return n, err
}

// get is lookup for where a broken reference is noted, and read as an absent value.
func (d *Document) get(n *tree.Node, keys ...string) *tree.Node {
	n, err := d.lookup(n, keys...)
	if err != nil {
		d.faults.Add(diag.From(err, "spec.ref"))
	}
	return n
}

// faultSince is the first fault noted after there were count of them, or nil.
func (d *Document) faultSince(count int) *diag.Finding {
	if len(d.faults) > count {
		return d.faults[count]
	}
	return nil
}

// layers lists an object and its traits, each before those that overwrite it: in 2.x the traits win, and in 3.x the
// object does.
func (d *Document) layers(n *tree.Node) []*tree.Node {
	var traits []*tree.Node
	for _, written := range d.get(n, "traits").List() {
		if trait := d.get(written); trait.IsObject() {
			traits = append(traits, trait.Without("payload"))
		} else if !trait.IsNull() {
			d.faults.Add(diag.Errorf("spec.invalid", "a trait must be an object, or a $ref to one").At(written.Span()))
		}
	}
	if d.v3 {
		return append(traits, n)
	}
	return slices.Insert(traits, 0, n)
}

func (d *Document) merged(layers []*tree.Node) (n *tree.Node) {
	for _, layer := range layers {
		n = d.resolver.Merge(n, layer)
	}
	return n
}

func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

package tree

import (
	"encoding/json/jsontext"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"apigenie/internal/diag"
)

// Resolver follows $ref, reading other files when they are first needed. It is not safe for concurrent use.
type Resolver struct {
	read  diag.ReadFunc
	files map[string]file
	// following is the references under way, in which a repeat is a ring.
	following []*Node
	resolved  map[*Node]*Node
}

type file struct {
	root *Node
	err  error
}

// NewResolver returns a resolver that has read nothing.
func NewResolver(read diag.ReadFunc) *Resolver {
	return &Resolver{read: read, files: map[string]file{}, resolved: map[*Node]*Node{}}
}

// Read reads a file that is not a document.
func (r *Resolver) Read(path string) ([]byte, error) { return r.read(path) }

// Load reads a file once. The error is a *diag.Finding.
func (r *Resolver) Load(path string) (*Node, error) {
	path = filepath.Clean(path)
	f, ok := r.files[path]
	if !ok {
		var source *diag.Source
		if source, f.err = r.read.Source(path); f.err == nil {
			f.root, f.err = Parse(source)
		}
		r.files[path] = f
	}
	return f.root, f.err
}

// Ref is the node's $ref, or nil. A property that is merely called $ref holds a schema, not text.
func (n *Node) Ref() *Node {
	if _, ok := n.Get("$ref").Scalar().(string); ok {
		return n.Get("$ref")
	}
	return nil
}

func broken(ref *Node, format string, args ...any) *diag.Finding {
	return diag.Errorf("spec.ref", "$ref %s "+format, append([]any{ref.Text()}, args...)...).At(ref.Span())
}

// Resolve follows a chain of references to its end. The error is a *diag.Finding.
func (r *Resolver) Resolve(n *Node) (*Node, error) {
	ref := n.Ref()
	if ref == nil {
		return n, nil
	}
	if target, ok := r.resolved[ref]; ok {
		return target, nil
	}
	if slices.Contains(r.following, ref) {
		return nil, broken(ref, "leads back to itself").WithHint("one of the references must end in a definition")
	}
	if len(r.following) > maxDepth {
		return nil, broken(ref, "is in a chain of more than %d references", maxDepth)
	}
	r.following = append(r.following, ref)
	defer func() { r.following = r.following[:len(r.following)-1] }()
	target, err := r.Step(n)
	if err == nil {
		target, err = r.Resolve(target)
	}
	if err != nil {
		return nil, err
	}
	r.resolved[ref] = target
	return target, nil
}

// Step follows one reference, to a node that may be another.
func (r *Resolver) Step(n *Node) (*Node, error) {
	ref := n.Ref()
	if ref == nil {
		return n, nil
	}
	address, fragment, _ := strings.Cut(ref.Text(), "#")
	if strings.Contains(address, "://") {
		return nil, broken(ref, "is a URL, and none is fetched").WithHint("save that file beside the document, and refer to it by its path")
	}
	path := ref.source.Name
	if address != "" {
		if path = filepath.FromSlash(unescape(address)); !filepath.IsAbs(path) {
			path = filepath.Join(filepath.Dir(ref.source.Name), path)
		}
	}
	target, err := r.Load(path)
	if err != nil {
		if cause := diag.From(err, "spec.ref"); !cause.Span.IsZero() {
			return nil, cause
		}
		return nil, broken(ref, "cannot be read: %v", err).WithHint("a path starts from the file that holds the reference")
	}
	if strings.HasSuffix(path, ".proto") { // the fragment names one of its messages
		named := *target
		named.Key = strings.TrimPrefix(unescape(fragment), "/")
		return &named, nil
	}
	for _, token := range PointerTokens(unescape(fragment)) {
		if target.Child(token) == nil {
			if target, err = r.Resolve(target); err != nil {
				return nil, err
			}
		}
		next := target.Child(token)
		if next == nil {
			next = avroType(target, token)
		}
		if next == nil {
			var keys []string
			for _, member := range target.Members() {
				keys = append(keys, member.Key)
			}
			return nil, broken(ref, "points at nothing: there is no %q", token).WithHint("define it, or correct the reference").Suggesting(token, keys)
		}
		target = next
	}
	return target, nil
}

// avroType finds a type by its name, which is what user.avsc#/User means.
func avroType(n *Node, name string) *Node {
	if own := n.Get("name").Text(); n.Get("fields") != nil || n.Get("symbols") != nil || n.Get("size") != nil {
		if own == name || n.Get("namespace").Text()+"."+own == name {
			return n
		}
	}
	for _, inner := range slices.Concat(n.Items(), n.Get("fields").Items(), n.Get("type").List(), n.Get("items").List()) {
		if found := avroType(inner, name); found != nil {
			return found
		}
	}
	return nil
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// PointerTokens splits a JSON pointer. Documents write a lone / for the whole.
func PointerTokens(pointer string) []string {
	if pointer == "/" {
		return nil
	}
	return slices.Collect(jsontext.Pointer(pointer).Tokens())
}

// holdsData lists the keywords under which $ref is only a key.
var holdsData = []string{"example", "examples", "const", "enum", "default"}

// BrokenReferences follows every reference under root, into other files too.
func (r *Resolver) BrokenReferences(root *Node) diag.List {
	var findings diag.List
	seen := map[*Node]bool{}
	var visit func(n *Node, keysAreNames bool)
	visit = func(n *Node, keysAreNames bool) {
		if seen[n] || !n.IsObject() && !n.IsArray() {
			return
		}
		if seen[n] = true; n.Ref() != nil {
			if target, err := r.Resolve(n); err != nil {
				findings.Add(diag.From(err, "spec.ref"))
			} else {
				visit(target, false)
			}
			return
		}
		for _, child := range slices.Concat(n.Items(), n.Members()) {
			if keysAreNames || !slices.Contains(holdsData, child.Key) && !strings.HasPrefix(child.Key, "x-") {
				visit(child, !keysAreNames && slices.Contains([]string{"properties", "schemas", "messages", "channels", "operations"}, child.Key))
			}
		}
	}
	visit(root, false)
	return findings
}

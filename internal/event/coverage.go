package event

// Reach is how far a run tested something. A later one is more.
type Reach int

// What a stand-in or mock did in the application's place is only Mocked.
const (
	Untested Reach = iota
	Mocked
	Covered
)

func (r Reach) String() string { return [...]string{"untested", "mocked", "covered"}[r] }

// MarshalText writes the name.
func (r Reach) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Coverage is what a run tested of its contracts, counted in the messages of their operations.
// It holds nothing from a record, and goes into the JSON report as it is.
type Coverage struct {
	Percent    float64             `json:"percent"`
	Total      int                 `json:"total"`
	Covered    int                 `json:"covered"`
	Mocked     int                 `json:"mocked"`
	Operations []OperationCoverage `json:"operations"`
}

// OperationCoverage is one operation, or a channel that has none. Its status is the least of its messages'.
type OperationCoverage struct {
	File     string            `json:"file"`
	Line     int               `json:"line"`
	ID       string            `json:"id"`
	Action   string            `json:"action"`
	Channel  string            `json:"channel"`
	Status   Reach             `json:"status"`
	Messages []MessageCoverage `json:"messages"`
}

// MessageCoverage is one message of an operation or of its reply.
type MessageCoverage struct {
	Name    string `json:"name"`
	Reply   bool   `json:"reply"`
	Status  Reach  `json:"status"`
	Records int    `json:"records"`
}

// Add counts an operation in. One with no messages has nothing to test.
func (c *Coverage) Add(operation OperationCoverage) {
	if len(operation.Messages) == 0 {
		return
	}
	operation.Status = Covered
	for _, m := range operation.Messages {
		operation.Status = min(operation.Status, m.Status)
		switch c.Total++; m.Status {
		case Covered:
			c.Covered++
		case Mocked:
			c.Mocked++
		case Untested:
		}
	}
	c.Operations = append(c.Operations, operation)
	c.Percent = float64(1000*c.Covered/c.Total) / 10 // down, so that 100 means all
}

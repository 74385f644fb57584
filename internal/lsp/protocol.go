package lsp

import "encoding/json"

// These are the parts of the Language Server Protocol that are used. A package with all of it would add to the
// start-up of every command.

// position counts lines, and UTF-16 units within a line, from 0.
type position struct {
	Line      int `json:"line"`
	Character int `json:"character"`
}

type textRange struct {
	Start position `json:"start"`
	End   position `json:"end"`
}

type location struct {
	URI   string    `json:"uri"`
	Range textRange `json:"range"`
}

type textEdit struct {
	Range   textRange `json:"range"`
	NewText string    `json:"newText"`
}

// documentParams has the parameters of every request and notification about one document.
type documentParams struct {
	TextDocument struct {
		URI     string `json:"uri"`
		Version int    `json:"version"`
		Text    string `json:"text"`
	} `json:"textDocument"`
	Position       position        `json:"position"`
	Range          textRange       `json:"range"`
	ContentChanges []contentChange `json:"contentChanges"`
}

// contentChange without a range replaces the whole text.
type contentChange struct {
	Range *textRange `json:"range"`
	Text  string     `json:"text"`
}

type initializeParams struct {
	Capabilities struct {
		Window struct {
			WorkDoneProgress bool `json:"workDoneProgress"`
			ShowDocument     struct {
				Support bool `json:"support"`
			} `json:"showDocument"`
		} `json:"window"`
		TextDocument textCapabilities `json:"textDocument"`
		Workspace    struct {
			CodeLens struct {
				RefreshSupport bool `json:"refreshSupport"`
			} `json:"codeLens"`
		} `json:"workspace"`
	} `json:"capabilities"`
	Options options `json:"initializationOptions"`
}

type options struct {
	choiceParams
	// ShowsResults is whether the editor shows what apigenie.run returns, and Prompts whether it answers apigenie/prompt.
	ShowsResults bool `json:"showsResults"`
	Prompts      bool `json:"prompts"`
	// HasControls leaves the commands out of the code actions.
	HasControls bool `json:"hasControls"`
}

// UnmarshalJSON takes anything but an object for no options. The protocol allows any value, and Lua's empty table is [].
func (o *options) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return nil
	}
	type plain options
	return json.Unmarshal(data, (*plain)(o))
}

// textCapabilities tells which forms of an answer the editor understands.
type textCapabilities struct {
	Symbols struct {
		Nested bool `json:"hierarchicalDocumentSymbolSupport"`
	} `json:"documentSymbol"`
	Actions struct {
		// Literals is nil for an editor that takes only commands.
		Literals  any  `json:"codeActionLiteralSupport"`
		Preferred bool `json:"isPreferredSupport"`
	} `json:"codeAction"`
	Completion struct {
		Kinds struct {
			// Known is not nil for an editor that copes with kinds outside it too.
			Known []itemKind `json:"valueSet"`
		} `json:"completionItemKind"`
	} `json:"completion"`
	Hover struct {
		Formats []string `json:"contentFormat"`
	} `json:"hover"`
	Diagnostics struct {
		Related bool `json:"relatedInformation"`
	} `json:"publishDiagnostics"`
}

type diagnostic struct {
	Range    textRange `json:"range"`
	Severity int       `json:"severity"`
	Code     string    `json:"code"`
	Source   string    `json:"source"`
	Message  string    `json:"message"`
	Related  []related `json:"relatedInformation,omitempty"`
}

type related struct {
	Location location `json:"location"`
	Message  string   `json:"message"`
}

type command struct {
	Title     string `json:"title"`
	Command   string `json:"command"`
	Arguments []any  `json:"arguments,omitempty"`
}

type codeLens struct {
	Range   textRange `json:"range"`
	Command command   `json:"command"`
}

type codeAction struct {
	Title       string       `json:"title"`
	Kind        string       `json:"kind,omitempty"`
	Diagnostics []diagnostic `json:"diagnostics,omitempty"`
	IsPreferred bool         `json:"isPreferred,omitempty"`
	Edit        object       `json:"edit,omitempty"`
	Command     *command     `json:"command,omitempty"`
}

type completionItem struct {
	Label         string   `json:"label"`
	Kind          itemKind `json:"kind"`
	Detail        string   `json:"detail,omitempty"`
	Documentation string   `json:"documentation,omitempty"`
	SortText      string   `json:"sortText"`
	TextEdit      textEdit `json:"textEdit"`
}

type itemKind int

const (
	functionItem  itemKind = 3
	fieldItem     itemKind = 5
	variableItem  itemKind = 6
	propertyItem  itemKind = 10
	valueItem     itemKind = 12
	keywordItem   itemKind = 14
	referenceItem itemKind = 18
	operatorItem  itemKind = 24
)

type symbol struct {
	Name           string    `json:"name"`
	Detail         string    `json:"detail,omitempty"`
	Kind           int       `json:"kind"`
	Range          textRange `json:"range"`
	SelectionRange textRange `json:"selectionRange"`
	Children       []symbol  `json:"children,omitempty"`
}

type flatSymbol struct {
	Name     string   `json:"name"`
	Kind     int      `json:"kind"`
	Location location `json:"location"`
}

const (
	functionSymbol = 12
	variableSymbol = 13
)

type foldingRange struct {
	StartLine int `json:"startLine"`
	EndLine   int `json:"endLine"`
}

// object is a message that is only written, in one place.
type object = map[string]any

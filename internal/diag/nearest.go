package diag

import (
	"strings"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the candidate that word is most likely a misspelling of, or "".
func Nearest(word string, candidates []string) string {
	return Within(min(max(len(word)/3, 1), 3, len(word)/2), word, candidates)
}

// Within returns the candidate that is fewest edits from word, ignoring case, or "" if all need more than limit.
func Within(limit int, word string, candidates []string) string {
	best := ""
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap > limit || -gap > limit || candidate == word {
			continue
		}
		if edits := edlib.OSADamerauLevenshteinDistance(strings.ToLower(word), strings.ToLower(candidate)); edits <= limit {
			best, limit = candidate, edits-1
		}
	}
	return best
}

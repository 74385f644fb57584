package reporter

import (
	"encoding/xml"
	"io"
	"slices"
	"strconv"

	"apigenie/internal/diag"
	"apigenie/internal/event"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitSkip    `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitSkip struct {
	Message string `xml:"message,attr,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr"`
	Text    string `xml:",chardata"`
}

func seconds(ms float64) string { return strconv.FormatFloat(ms/1000, 'f', 3, 64) }

func countsOf(s Summary, ms float64) junitCounts {
	return junitCounts{Tests: s.Total(), Failures: s.Failed, Errors: s.Errors, Skipped: s.Skipped, Time: seconds(ms)}
}

// writeJUnit writes a suite for each file and a case for each region.
func writeJUnit(w io.Writer, report *Report) error {
	all := junitSuites{Name: "apigenie", junitCounts: countsOf(report.Summary, report.duration.Seconds()*1000)}
	for rest := report.Regions; len(rest) > 0; {
		suite := junitSuite{Name: printable(rest[0].File), Timestamp: report.began.UTC().Format("2006-01-02T15:04:05")}
		var summary Summary
		var ms float64
		titles := map[string]int{}
		for file := rest[0].File; len(rest) > 0 && rest[0].File == file; rest = rest[1:] {
			c := newCase(rest[0])
			if titles[c.Name]++; titles[c.Name] > 1 { // CI servers take cases of one name for one test
				c.Name += " (line " + strconv.Itoa(c.Line) + ")"
				if titles[c.Name]++; titles[c.Name] > 1 {
					c.Name += " #" + strconv.Itoa(titles[c.Name])
				}
			}
			suite.Cases, ms = append(suite.Cases, c), ms+rest[0].DurationMs
			summary.count(rest[0].Status)
		}
		suite.junitCounts = countsOf(summary, ms)
		all.Suites = append(all.Suites, suite)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func newCase(region Region) junitCase {
	file := printable(region.File)
	c := junitCase{Name: printable(region.Title()), Class: file, File: file, Line: region.Line, Time: seconds(region.DurationMs)}
	problem, text, output := &junitProblem{}, &page{}, &page{}
	if region.Attempts > 0 {
		output.put(plain, diag.Count(region.Attempts, "attempt")).end()
	}
	for _, f := range region.Findings {
		if f.isLog() {
			output.finding(f, "", wideLine)
		} else {
			text.finding(f, "", wideLine)
		}
	}
	c.Output = output.String()
	if i := slices.IndexFunc(region.Findings, func(f Finding) bool { return f.Severity == "error" }); i >= 0 {
		problem = &junitProblem{Message: printable(region.Findings[i].Message), Type: region.Findings[i].Code, Text: text.String()}
	}
	switch region.Status {
	case event.Failed:
		c.Failure = problem
	case event.Errored:
		c.Error = problem
	case event.Skipped:
		c.Skipped = &junitSkip{}
		if reason := region.skipReason(); reason != nil {
			c.Skipped.Message = printable(reason.Message)
		}
	case event.Passed:
	}
	return c
}

package sqllogictest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
)

// Report holds the outcome of each file, in the order given.
type Report []*FileResult

// FileResult counts the records of one file.
type FileResult struct {
	Path     string
	Passed   int
	Excluded int
	// Rewritten counts those of the passed queries whose results were replaced.
	Rewritten int
	Failures  []Failure
	Elapsed   time.Duration
	// Unmet is the requirement at which the file ended, if any.
	Unmet string
	// Kept names its databases if they were not dropped.
	Kept []string
}

// Failure is a record that failed or is malformed. If Line is zero, the
// file as a whole could not be run.
type Failure struct {
	Path    string
	Line    int
	SQL     string
	Message string
}

func (f Failure) String() string {
	text := fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
	if f.Line == 0 {
		text = f.Path + ": " + f.Message
	}
	if f.SQL != "" {
		text += "\nin: " + f.SQL
	}
	return strings.ReplaceAll(text, "\n", "\n    ")
}

// Summary gives the counts in words.
func (f *FileResult) Summary() string {
	text := fmt.Sprintf("%d passed, %d failed", f.Passed, len(f.Failures))
	if f.Excluded > 0 {
		text += fmt.Sprintf(", %d excluded", f.Excluded)
	}
	if f.Rewritten > 0 {
		text += fmt.Sprintf(", %d rewritten", f.Rewritten)
	}
	if f.Unmet != "" {
		text += fmt.Sprintf(", the rest skipped at %q", f.Unmet)
	}
	if len(f.Kept) > 0 {
		text += ", kept " + strings.Join(f.Kept, " and ")
	}
	return text
}

// Total adds up the files.
func (r Report) Total() *FileResult {
	total := &FileResult{}
	for _, f := range r {
		total.Passed += f.Passed
		total.Excluded += f.Excluded
		total.Rewritten += f.Rewritten
		total.Failures = append(total.Failures, f.Failures...)
		total.Elapsed += f.Elapsed
	}
	return total
}

// WriteJUnit writes the report as JUnit XML, with one test case a file.
func (r Report) WriteJUnit(w io.Writer) error {
	type failure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	type testCase struct {
		Name      string   `xml:"name,attr"`
		ClassName string   `xml:"classname,attr"`
		Seconds   float64  `xml:"time,attr"`
		Failure   *failure `xml:"failure"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
	}{Name: "sqllogictest", Tests: len(r)}
	for _, f := range r {
		c := testCase{Name: f.Path, ClassName: suite.Name, Seconds: f.Elapsed.Round(time.Millisecond).Seconds()}
		if len(f.Failures) > 0 {
			var text strings.Builder
			for _, each := range f.Failures {
				text.WriteString(each.String() + "\n")
			}
			c.Failure = &failure{Message: f.Summary(), Text: text.String()}
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

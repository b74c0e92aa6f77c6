package report

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"reflect"
	"strings"

	"github.com/txdb/txdb/internal/isolab/level"
	"github.com/txdb/txdb/internal/isolab/matrix"
)

//go:embed page.html page.css
var assets embed.FS

// page is the state of one HTML file. All of users' text goes through
// html/template, and the file's Content-Security-Policy also forbids scripts and requests.
type page struct {
	Title  string
	Blocks []block

	templates   *template.Template
	steppers    int
	mostMoments int
}

func (r *Report) writeHTML(w io.Writer) (err error) {
	p := &page{Title: r.title, Blocks: r.blocks}
	p.templates, err = template.New("page.html").Funcs(template.FuncMap{
		"render":      p.render,
		"stepper":     p.stepper,
		"momentRules": p.momentRules,
		"stylesheet":  stylesheet,
		"cellID":      cellID,
		"cellWord":    cellWord,
		"cellTitle":   cellTitle,
		"playBlocks":  playBlocks,
		"initials":    func(l level.Level) string { return initials[l] },
		"join":        strings.Join,
		"inc":         func(n int) int { return n + 1 },
	}).ParseFS(assets, "page.html")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	if err := p.templates.Execute(out, p); err != nil {
		return err
	}
	return out.Flush()
}

// render runs the template that has the name of the block's type.
func (p *page) render(b block) (template.HTML, error) {
	var out strings.Builder
	err := p.templates.ExecuteTemplate(&out, reflect.TypeOf(b).Name(), b)
	return template.HTML(out.String()), err // escaped by the template just run
}

// stepper prepares a timeline for the template, and gives it the page's next id.
func (p *page) stepper(t timeline) *stepper {
	p.steppers++
	s := newStepper(p.steppers, t)
	p.mostMoments = max(p.mostMoments, len(s.Moments))
	return s
}

func stylesheet() (template.CSS, error) {
	css, err := assets.ReadFile("page.css")
	return template.CSS(css), err
}

// momentRules returns the CSS that makes the radio buttons step through time.
func (p *page) momentRules() template.CSS {
	var rules strings.Builder
	for n := range p.mostMoments {
		fmt.Fprintf(&rules, `.stage:has(.pick%d:checked) { .timed:not(.at%[1]d) { display: none } `+
			`.event:not(.at%[1]d) { opacity: .4; .outcome { visibility: hidden } } `+
			`.now%[1]d { outline: 2px solid var(--ink) } }`+"\n", n)
	}
	return template.CSS(rules.String())
}

func cellID(cell matrix.Cell) string { return cell.Level.Flag() + "-" + strings.ToLower(cell.Key) }

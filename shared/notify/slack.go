package notify

import (
	"fmt"
	"strings"
	"unicode"
)

// slackMessage is plain text. With markup off, an object's name cannot format the message, and a command keeps every character.
type slackMessage struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

// slackEscaper covers the characters that Slack reads as links and mentions even without markup.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// maxReason keeps a message under the 4,000 characters at which Slack splits one.
const maxReason = 1000

func forSlack(alert Alert) slackMessage {
	const layout = "2006-01-02 15:04 MST"
	lines := []string{fmt.Sprintf("%s (project %s)", alert.Title, alert.Project)}
	if reason := oneLine(alert.Reason); alert.Event == Recovered {
		lines = append(lines, "Was: "+reason, "From "+alert.Since.Format(layout)+" to "+alert.At.Format(layout))
	} else {
		lines = append(lines, "Cause: "+reason, "Since: "+alert.Since.Format(layout))
	}
	if len(alert.Affected) > 0 {
		lines = append(lines, "Also stale: "+oneLine(strings.Join(alert.Affected, ", ")))
	}
	if len(alert.Likewise) > 0 {
		lines = append(lines, fmt.Sprintf("Likewise for %d more: %s", len(alert.Likewise), oneLine(strings.Join(alert.Likewise, ", "))))
	}
	if alert.Next != "" {
		lines = append(lines, "Next: "+alert.Next)
	}
	return slackMessage{Text: slackEscaper.Replace(strings.Join(lines, "\n"))}
}

// oneLine keeps users' text from passing for a line of the message.
func oneLine(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, text)
	if runes := []rune(text); len(runes) > maxReason {
		return string(runes[:maxReason]) + "…"
	}
	return text
}

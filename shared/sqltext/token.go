package sqltext

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is what a token is.
type Kind int

// The kinds of token. The zero Token has none of them.
const (
	// Word is a keyword or a plain name.
	Word Kind = iota + 1
	// Name cannot be a keyword, because it is in backticks or follows a dot.
	Name
	// String is a string or bytes literal.
	String
	Number
	// Symbol is |> or any other single character.
	Symbol
	// Placeholder runs from ${ to }.
	Placeholder
	// Group is a pair of brackets with what they hold. Only Nest makes one.
	Group
)

// Token is a piece of a user's GoogleSQL.
type Token struct {
	Kind Kind
	// Text is as written. That of a group is its opening bracket.
	Text string
	// From and To are offsets in bytes.
	From, To int
	// Inner is set for a group.
	Inner Tokens
}

// Is reports whether the token is one of the keywords, symbols or opening brackets.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Word || t.Kind == Symbol || t.Kind == Group) &&
		slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(t.Text, text) })
}

// IsName reports whether the token can name something.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Name }

// Unquoted is the text without its quotes or backticks. Escapes stay as they are.
func (t Token) Unquoted() string {
	if t.Kind == String {
		return strings.Trim(strings.TrimLeft(t.Text, "rRbB"), `'"`)
	}
	return strings.Trim(t.Text, "`")
}

// Tokenize splits SQL, and leaves out its comments and white space. It takes any text: what is
// malformed, such as a quote that is never closed, becomes symbols and is left for BigQuery to refuse.
func Tokenize(sql string) Tokens {
	var tokens Tokens
	for at := 0; at < len(sql); {
		kind, length := scan(sql[at:])
		if kind == Word && tokens.Last().Is(".") {
			kind = Name
		}
		if kind != blank {
			tokens = append(tokens, Token{Kind: kind, Text: sql[at : at+length], From: at, To: at + length})
		}
		at += length
	}
	return tokens
}

// blank is the kind of a comment or of white space.
const blank Kind = 0

// scan returns the kind and the length of what the text starts with.
func scan(text string) (Kind, int) {
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case unicode.IsSpace(first):
		return blank, size
	case first == '#', strings.HasPrefix(text, "--"):
		return blank, span(text, func(r rune) bool { return r != '\n' && r != '\r' })
	case strings.HasPrefix(text, "/*") && strings.Contains(text[2:], "*/"):
		return blank, strings.Index(text[2:], "*/") + len("/**/")
	case strings.HasPrefix(text, "${") && strings.Contains(text, "}"):
		return Placeholder, strings.Index(text, "}") + 1
	case strings.HasPrefix(text, "|>"):
		return Symbol, 2
	case first == '`' && quoted(text) > 0:
		return Name, quoted(text)
	case (first == '\'' || first == '"') && quoted(text) > 0:
		return String, quoted(text)
	case isDigit(first):
		return Number, number(text)
	case isWordPart(first):
		length := span(text, isWordPart)
		if rest := text[length:]; slices.Contains([]string{"r", "b", "rb", "br"}, strings.ToLower(text[:length])) &&
			strings.IndexAny(rest[:min(1, len(rest))], `'"`) == 0 && quoted(rest) > 0 {
			return String, length + quoted(rest)
		}
		return Word, length
	}
	return Symbol, size
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordPart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// span is the length of the text's start in which every character passes.
func span(text string, passes func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, passes))
}

// number takes a dot only before a digit, because a project's name can end in a number: acme-1.lake.orders.
func number(text string) int {
	length := span(text, isWordPart)
	if rest := text[length:]; len(rest) > 1 && rest[0] == '.' && isDigit(rune(rest[1])) {
		length += 1 + span(rest[1:], isWordPart)
	}
	return length
}

// quoted is the length of the quoted start of a text, or zero if it is not closed.
// A backslash keeps a quote from closing even a raw string.
func quoted(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); quote != "`" && strings.HasPrefix(text, triple) {
		quote = triple
	}
	for at := len(quote); at < len(text); at++ {
		switch {
		case strings.HasPrefix(text[at:], quote):
			return at + len(quote)
		case text[at] == '\\':
			at++
		case text[at] == '\n' && len(quote) == 1:
			return 0
		}
	}
	return 0
}

// OneLine returns the same SQL without comments and line breaks, so that it can be pasted from a message.
func OneLine(sql string) string {
	var line strings.Builder
	tokens := Tokenize(sql)
	for i, t := range tokens {
		if i > 0 && tokens[i-1].To < t.From {
			line.WriteByte(' ')
		}
		line.WriteString(escapeLineBreaks(t.Text))
	}
	return line.String()
}

// escapeLineBreaks rewrites a string in triple quotes. A raw one has no escapes, so it becomes an ordinary one.
func escapeLineBreaks(token string) string {
	quote := strings.IndexAny(token, `'"`)
	if quote < 0 || !strings.Contains(token, "\n") {
		return token
	}
	if prefix := strings.ToLower(token[:quote]); prefix == "r" || prefix == "rb" || prefix == "br" {
		return strings.Trim(prefix, "r") + strconv.Quote(token[quote+3:len(token)-3])
	}
	return strings.ReplaceAll(token, "\n", `\n`)
}

package convert

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/freshet-data/freshet/shared/private"
	"github.com/freshet-data/freshet/shared/schema"
	"github.com/freshet-data/freshet/shared/screen/internal/excerpt"
	"github.com/freshet-data/freshet/shared/screen/internal/jsonscan"
)

// This file converts BOOL, BYTES and JSON.

func boolean(out, text []byte) ([]byte, error) {
	if string(text) == "true" || string(text) == "false" {
		return append(out, text...), nil
	}
	switch strings.ToLower(string(text)) {
	case "true", "t", "yes", "y", "1":
		return append(out, "true"...), nil
	case "false", "f", "no", "n", "0":
		return append(out, "false"...), nil
	}
	return nil, errors.New("is not a BOOL; write true or false, yes or no, or 1 or 0")
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

func base64Bytes(out []byte, f *schema.Field, text []byte) ([]byte, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(toStandardBase64.Replace(string(text)), "="))
	if err != nil {
		return nil, errors.New("is not base64, which is how files hold BYTES; encode it, or declare the field STRING")
	}
	if f.MaxLength > 0 && len(data) > int(f.MaxLength) {
		return nil, fmt.Errorf("is longer than %s allows; raise maxLength", f.TypeName())
	}
	return append(base64.StdEncoding.AppendEncode(append(out, '"'), data), '"'), nil
}

func document(out, text []byte) ([]byte, error) {
	var wideNumber []byte
	walk := jsonscan.Cursor{Data: text}
	walk.Walk(func(v jsonscan.Scalar) {
		if v.Literal && jsonscan.IsDigit(v.Text[len(v.Text)-1]) && !fitsJSON(v.Text) {
			wideNumber = v.Text
		}
	})
	compact := jsontext.Value(bytes.Clone(text))
	if walk.Err != nil || compact.Compact(jsontext.AllowDuplicateNames(false)) != nil {
		return nil, fmt.Errorf("is not JSON with distinct keys and at most %d levels; fix it, or declare the field STRING", jsonscan.MaxNesting)
	}
	if wideNumber != nil {
		return nil, private.Sprintf("holds %s, which BigQuery's JSON cannot keep; write it as a string, or declare the field STRING",
			private.Withhold("the number "+excerpt.Quote(wideNumber), "a number"))
	}
	return append(out, compact...), nil
}

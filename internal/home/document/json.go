package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tailscale/hujson"
)

type jsonFormat struct{}

// jsonLiteral is a number, true, false or null, as it was written.
type jsonLiteral string

func (jsonFormat) parse(text []byte) (Object, error) {
	// hujson rejects a line comment that ends the file without a newline.
	syntax, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		return nil, err
	}
	value, err := fromJSON(syntax, maxDepth)
	top, isObject := value.(Object)
	if err == nil && !isObject {
		err = errors.New("it is not a JSON object")
	}
	return top, err
}

func fromJSON(syntax hujson.Value, depthLeft int) (any, error) {
	if depthLeft == 0 {
		return nil, errTooDeep
	}
	switch syntax := syntax.Value.(type) {
	case *hujson.Object:
		object := Object{}
		for _, member := range syntax.Members {
			value, err := fromJSON(member.Value, depthLeft-1)
			if err != nil {
				return nil, err
			}
			object = append(object, Member{Key: member.Name.Value.(hujson.Literal).String(), Value: value})
		}
		return object, nil
	case *hujson.Array:
		list := []any{}
		for _, element := range syntax.Elements {
			value, err := fromJSON(element, depthLeft-1)
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	}
	literal := syntax.Value.(hujson.Literal)
	if literal.Kind() == '"' {
		return literal.String(), nil
	}
	return jsonLiteral(literal), nil
}

func (jsonFormat) render(top Object) ([]byte, error) {
	var indented bytes.Buffer
	err := json.Indent(&indented, appendJSON(nil, top), "", "  ")
	return append(indented.Bytes(), '\n'), err
}

func appendJSON(text []byte, value any) []byte {
	switch value := value.(type) {
	case Object:
		text = append(text, '{')
		for _, member := range value {
			text = append(appendJSON(text, member.Key), ':')
			text = append(appendJSON(text, member.Value), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), '}')
	case []any:
		text = append(text, '[')
		for _, item := range value {
			text = append(appendJSON(text, item), ',')
		}
		return append(bytes.TrimSuffix(text, []byte(",")), ']')
	case string:
		return append(text, hujson.String(value)...)
	}
	return append(text, value.(jsonLiteral)...)
}

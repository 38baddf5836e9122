package spec

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// storeAs has a snapshot hold value in place of what the author wrote for key. It is for a spelling,
// such as 4096.0, that means the same but that a worker of an earlier release would refuse.
func (o object) storeAs(key string, value []byte) {
	if bytes.Equal(value, o.fields[key]) {
		return
	}
	if o.respelled == nil {
		o.respelled = o.record.JSON
	}
	o.respelled = replaceAt(o.respelled, o.at(key), value)
}

// replaceAt returns doc with value at path. The parser has been there, so the path exists.
func replaceAt(doc json.RawMessage, path []string, value json.RawMessage) json.RawMessage {
	if len(path) == 0 {
		return value
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(doc, &members) == nil {
		members[path[0]] = replaceAt(members[path[0]], path[1:], value)
		return Marshal(members)
	}
	var items []json.RawMessage
	_ = json.Unmarshal(doc, &items)
	i, _ := strconv.Atoi(path[0])
	items[i] = replaceAt(items[i], path[1:], value)
	return Marshal(items)
}

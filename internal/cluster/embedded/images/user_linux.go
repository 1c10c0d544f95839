package images

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// User is the account that a container runs as.
type User struct {
	UID, GID int
	Home     string
}

// These are the positions of fields in a line of /etc/passwd. The first two are the same in /etc/group.
const (
	nameField = 0
	idField   = 2
	gidField  = 3
	homeField = 5
)

// User resolves "user" or "user:group" in the image's /etc/passwd and /etc/group.
// Each part is a name or a number. A number need not be listed there, and an empty user means root.
func (i *Image) User(spec string) (User, error) {
	name, group, _ := strings.Cut(spec, ":")
	name = cmp.Or(name, "0")
	user := User{Home: "/"}
	var err error
	if entry := i.findEntry("/etc/passwd", name, homeField); entry != nil {
		user.UID, _ = strconv.Atoi(entry[idField])
		user.GID, _ = strconv.Atoi(entry[gidField])
		user.Home = entry[homeField]
	} else if user.UID, err = strconv.Atoi(name); err != nil {
		return User{}, fmt.Errorf("the image has no user %q", name)
	}
	if group == "" {
		return user, nil
	}
	if entry := i.findEntry("/etc/group", group, idField); entry != nil {
		group = entry[idField]
	}
	if user.GID, err = strconv.Atoi(group); err != nil {
		return User{}, fmt.Errorf("the image has no group %q", group)
	}
	return user, nil
}

// findEntry returns the fields of the line with the given name or ID in /etc/passwd or /etc/group, or nil.
// It skips lines that end before lastField.
func (i *Image) findEntry(file, nameOrID string, lastField int) []string {
	text, _ := sandbox.Tree(i.Root).Read(file, 1<<20) // An image need not have the file.
	for line := range strings.Lines(string(text)) {
		entry := strings.Split(strings.TrimSpace(line), ":")
		if len(entry) > lastField && (entry[nameField] == nameOrID || entry[idField] == nameOrID) {
			return entry
		}
	}
	return nil
}

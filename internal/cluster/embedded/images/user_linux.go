package images

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// User is who a container runs as.
type User struct {
	UID, GID int
	Home     string
}

// User looks up a user, as "name", "uid" or either with ":group", in the image's /etc.
func (i *Image) User(spec string) (User, error) {
	name, group, _ := strings.Cut(spec, ":")
	if name == "" {
		name = "0"
	}
	user := User{Home: "/"}
	var err error
	if entry := i.lookup("/etc/passwd", name, 6); entry != nil {
		user.UID, _ = strconv.Atoi(entry[2])
		user.GID, _ = strconv.Atoi(entry[3])
		user.Home = entry[5]
	} else if user.UID, err = strconv.Atoi(name); err != nil {
		return User{}, fmt.Errorf("the image has no user %q", name)
	}
	if group == "" {
		return user, nil
	}
	if entry := i.lookup("/etc/group", group, 3); entry != nil {
		group = entry[2]
	}
	if user.GID, err = strconv.Atoi(group); err != nil {
		return User{}, fmt.Errorf("the image has no group %q", group)
	}
	return user, nil
}

// lookup finds a line by its name or its ID, which both files keep in the same fields.
func (i *Image) lookup(file, key string, fields int) []string {
	text, _ := sandbox.Tree(i.Root).Read(file, 1<<20) // An image need not have it.
	for line := range strings.Lines(string(text)) {
		if entry := strings.Split(strings.TrimSpace(line), ":"); len(entry) >= fields && (entry[0] == key || entry[2] == key) {
			return entry
		}
	}
	return nil
}

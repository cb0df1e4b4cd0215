package words

import (
	"fmt"
	"strings"
)

// Names writes "n1", "n1, n2" or "n1, n2, n3, n4 and 96 more".
func Names(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

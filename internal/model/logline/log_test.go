package logline

import (
	"slices"
	"strings"
	"testing"
)

// The lines that count begin with "> ".
func TestClassifyLog(t *testing.T) {
	for name, log := range map[string]string{
		"Python": `Traceback (most recent call last):
  File "clean.py", line 3, in <module>
> KeyError: 'bucket'
done`,
		"a chain, and a class with any name": `Traceback (most recent call last):
  File "clean.py", line 3, in <module>
KeyError: 'bucket'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "clean.py", line 5, in <module>
> shop.DoesNotExist: no such bucket`,
		"one that was cut": `> Traceback (most recent call last):
  File "clean.py", line 3, in <module>
the next step begins`,
		"Java": `> Exception in thread "main" java.lang.IllegalStateException: closed
	at com.shop.Cleanup.main(Cleanup.java:3)
Caused by: java.io.IOException: Connection refused
	... 1 more`,
		"Java's loggers": `10:00:00 WARN trying again
java.io.IOException: closed
	at com.shop.Cleanup.main(Cleanup.java:3)
> 10:00:01 ERROR giving up
java.io.IOException: closed
	at com.shop.Cleanup.main(Cleanup.java:3)
> java.io.IOException: printed by itself
	at com.shop.Cleanup.main(Cleanup.java:4)`,
		"Node": `INFO starting
/app/clean.js:3
    throw new TypeError('closed');
    ^

> TypeError: closed
    at main (/app/clean.js:3:11)`,
		"Rake": `rake aborted!
> PG::ConnectionBad: closed
/app/clean.rb:9:in 'drop'`,
		"a wait that ends well": `curl: (7) Failed to connect to shop port 80
waiting for the shop
curl: (22) The requested URL returned error: 503
waiting for the shop
the shop is open`,
		"a wait that runs out": `> curl: (7) Failed to connect to shop port 80
retrying
> curl: (7) Failed to connect to shop port 80
retrying`,
		"a wait that gives up": `> curl: (7) Failed to connect to shop port 80
retrying
> curl: (7) Failed to connect to shop port 80
done`,
		"a wait for something else": `> rm: cannot remove '/data': Permission denied
waiting for the pods to go
done`,
		"Go": `> panic: closed [recovered]
	panic: closed

goroutine 1 [running]:
main.main()
	/src/main.go:3 +0x1d`,
	} {
		var lines []string
		var want []Class
		for line := range strings.SplitSeq(log, "\n") {
			line, counts := strings.CutPrefix(line, "> ")
			lines = append(lines, line)
			want = append(want, map[bool]Class{false: Fine, true: Error}[counts])
		}
		if got := ClassifyLog(lines); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

#!/bin/bash
# Prints the audit log in the folder $1 from its first line, across rotations, until standard
# input ends. It fails rather than skip a line, which "tail -F" would do in silence.
#
# The API server renames audit.log to audit-TIME.log, so the files in order of name, and then
# audit.log, are the whole log.
set -eu
shopt -s nullglob
cd "$1"
exec 4<&0

# pause waits a moment, and fails once the reader has gone.
pause() { read -r -t 0.1 -u 4 || (($? > 128)); }

for ((printed = 0; ; printed++)); do
  until { exec 3<audit.log; } 2>/dev/null; do pause || exit 0; done
  # Listed after the open: if no more are rotated than printed, the open file is the next one.
  rotated=(audit-*.log)
  if ((printed > 0)) && [[ ${rotated[printed - 1]-} != "$last" ]]; then
    echo "a rotated audit log has been removed" >&2
    exit 1
  fi
  if ((${#rotated[@]} > printed)); then
    cat "${rotated[printed]}"
  else
    while [[ audit.log -ef /dev/fd/3 ]]; do pause || exit 1; done &
    tail -c +1 -f -s 0.02 --pid=$! <&3
    wait $! || exit 0
    rotated=(audit-*.log)
    if ! [[ ${rotated[printed]-} -ef /dev/fd/3 ]]; then
      echo "the audit log has been removed or replaced" >&2
      exit 1
    fi
  fi
  last=${rotated[printed]}
done

#!/bin/sh
# Lists the programs named as arguments, and the libraries that they load, as lines of
# KIND <tab> NAME <tab> FILE, with symbolic links in FILE resolved. A missing program is left out.
set -eu
unset LD_LIBRARY_PATH LD_PRELOAD

for tool in ldd tar; do
  command -v "$tool" >/dev/null || { echo "the program $tool is not installed" >&2 && exit 1; }
done

tab=$(printf '\t')
programs=$(
  for name; do
    # Not "command -v", which prefers the shell's own echo, test and so on.
    for dir in /usr/bin /bin /usr/local/bin /run/current-system/sw/bin; do
      case $name in /*) file=$name ;; *) file=$dir/$name ;; esac
      if [ -x "$file" ]; then
        printf 'program\t%s\t%s\n' "$name" "$(readlink -f "$file")"
        break
      fi
    done
  done
)
printf '%s\n' "$programs"

# ldd fails on a static program, which needs nothing. It may show the loader as
# "/lib64/ld.so => /usr/lib64/ld.so", and programs ask for the first of the two.
printf '%s\n' "$programs" | cut -f3 | sort -u |
  while IFS= read -r file; do ldd "$file" 2>/dev/null || true; done |
  sed "s|^\($tab/.*\) => .* (|\1 (|" |
  sed -n "s|^$tab\([^/]* => \)\{0,1\}\(/.*\) (0x[0-9a-f]*)\$|\2|p" | sort -u |
  while IFS= read -r library; do
    printf 'library\t%s\t%s\n' "$library" "$(readlink -f "$library")"
  done

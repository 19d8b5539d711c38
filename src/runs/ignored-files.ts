/**
 * The Bash function `copy_ignored FROM TO` gives a worktree what git ignores in its checkout, which is where dependencies are
 * installed. The copies share their blocks where the file system can do that. Hard links would be cheap on any, but a write
 * in place would then reach every run.
 */
import { WORKSPACE } from '../wire/guest.js';

/** In a worktree's git directory: the copies, as ignore rules. They stay out of the run's diff even if it edits `.gitignore`. */
export const COPIED_LIST = 'computerd-copied';

/**
 * Installers write a checkout's own path into links, launchers and Python's path files. Left so, a run would test the shared
 * source, and install into the shared environment. This Perl takes such files, and has each name the run's worktree.
 */
const RELOCATE = `chomp(my $path = $_);
  my $names = join "|", map quotemeta, split "/", $ENV{NAMES};
  my $move = sub { $_[0] =~ s{(?<![\\w./-])${WORKSPACE}/($names)(?![\\w.-])}{$ENV{RUN}/$1}g };
  if (-l $path) {
    my $target = readlink $path;
    $move->($target) and (unlink $path and symlink $target, $path or die "$path: $!\\n");
  } elsif (open my $file, "<", $path) {
    my ($text, $mode) = (do { local $/; <$file> }, (stat $file)[2]);
    next if $text =~ /\\0/ or !$move->($text);
    unlink $path and open $file, ">", $path and print $file $text and close $file and chmod $mode, $path or die "$path: $!\\n";
  }`;

/** Needs `$run`, the run's directory, and `$names`, its repositories joined by slashes. */
export const COPY_IGNORED = `naming_paths() {
    find "$@" \\( -lname '/*' -o -type f -size -1000k \\( -path '*/bin/*' -o -path '*/.bin/*' -o -name '*.pth' \\
      -o -name '*.egg-link' -o -name '__editable__*.py' -o -name pyvenv.cfg \\) \\) -print0 2>/dev/null || true
  }
  # A linked worktree and a build directory of CMake's or Meson's would go on writing to the shared checkout.
  tied_paths() { find "$@" \\( -name .git -type f -o -name CMakeCache.txt -o -name meson-private \\) -print0 2>/dev/null || true; }
  export -f naming_paths tied_paths
  copy_ignored() {
    cd "$1"; local list=$index.ignored complaints
    GIT_OPTIONAL_LOCKS=0 git status --porcelain -z --no-renames --untracked-files=normal --ignored=matching --ignore-submodules=all |
      sed -zn 's,^!! \\(.*[^/]\\)/*$,./\\1,p' >"$list"
    [ -s "$list" ] || { rm "$list"; return 0; }
    # A cache may change while it is copied, and a database's directory may be closed to all.
    complaints=$(LC_ALL=C xargs -0 -a "$list" cp -a --reflink=auto --parents -t "$2" 2>&1) ||
      ! grep -v -e 'No such file' -e 'Permission denied' <<<"$complaints" >&2 || return 1
    cd "$2"
    sed -z 's,^\\.,,; s,[][*?\\\\ ],\\\\&,g; s,\\n,?,g' "$list" | tr '\\0' '\\n' >"$(git rev-parse --git-path ${COPIED_LIST})"
    xargs -0 -a "$list" bash -c 'tied_paths "$@"' bash | while IFS= read -r -d '' path; do
      if grep -qzxF -e "$path" "$list"; then rm -rf "$path"; else rm -rf "\${path%/*}"; fi
    done
    xargs -0 -a "$list" bash -c 'naming_paths "$@"' bash | RUN=$run NAMES=$names perl -0ne '${RELOCATE}'
    rm "$list"
  }\n`;

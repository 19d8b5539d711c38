/**
 * Bash: `copy_ignored FROM TO` gives a worktree what git ignores in its checkout, which is where dependencies are
 * installed. The copies share their blocks where the file system can do that. Hard links would be cheap on any, but a write
 * in place would then reach every run.
 *
 * Installers write the checkout's own path into links, launchers and Python's path files. That is `$shared`, and becomes `$own`.
 * Otherwise a run would test the
 * shared source, and install into the shared environment.
 */
export const COPY_IGNORED = `copy_ignored() {
    cd "$1"; local list=$index.ignored complaints
    GIT_OPTIONAL_LOCKS=0 git status --porcelain -z --no-renames --untracked-files=normal --ignored=matching --ignore-submodules=all |
      sed -zn 's,^!! \\(.*[^/]\\)/*$,./\\1,p' >"$list"
    [ -s "$list" ] || { rm "$list"; return 0; }
    # A cache may change while it is copied, and a database's directory may be closed to all.
    complaints=$(LC_ALL=C xargs -0 -a "$list" cp -a --reflink=auto --parents -t "$2" 2>&1) ||
      ! grep -v -e 'No such file' -e 'Permission denied' <<<"$complaints" >&2 || return 1
    cd "$2"
    naming_paths() {
      find "$@" \\( -lname '/*' -o -type f -size -1000k \\( -path '*/bin/*' -o -path '*/.bin/*' -o -name '*.pth' \\
        -o -name '*.egg-link' -o -name '__editable__*.py' -o -name pyvenv.cfg \\) \\) -print0 2>/dev/null || true
    }
    export -f naming_paths
    xargs -0 -a "$list" bash -c 'naming_paths "$@"' bash | FROM=$shared TO=$own perl -0ne '
      chomp(my $path = $_);
      my $move = sub { $_[0] =~ s{(?<![\\w./-])\\Q$ENV{FROM}\\E(?![\\w.-])}{$ENV{TO}}g };
      if (-l $path) {
        my $target = readlink $path;
        $move->($target) and (unlink $path and symlink $target, $path or die "$path: $!\\n");
      } elsif (open my $file, "<", $path) {
        my ($text, $mode) = (do { local $/; <$file> }, (stat $file)[2]);
        next if $text =~ /\\0/ or !$move->($text);
        unlink $path and open $file, ">", $path and print $file $text and close $file and chmod $mode, $path or die "$path: $!\\n";
      }'
    rm "$list"
  }\n`;

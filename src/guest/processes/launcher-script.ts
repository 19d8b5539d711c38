/**
 * The launcher, in Perl, which every Debian has. A request is a 32-bit length, and then these fields, each ended by a zero
 * byte: the directory, the paths of the three standard files, the number of variables, the variables, and the command.
 * Each is answered in order by `started PID` or `failed ERRNO`. `ended PID STATUS` follows later.
 *
 * Its name is part of the guest's, so that no further pattern of `pkill` ends the Computer. The two signals are blocked except while it
 * sleeps, so none can come between a look and the sleep.
 */
export const LAUNCHER_SCRIPT = String.raw`
use Fcntl;
use POSIX qw(dup2 setsid sigprocmask sigsuspend _exit SIG_BLOCK SIG_SETMASK SIGCHLD SIGPOLL WNOHANG);
$0 = 'computerd';
$SIG{$_} = sub {} for qw(CHLD IO);
my $none = POSIX::SigSet->new;
sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGCHLD, SIGPOLL));
fcntl(STDIN, F_SETOWN, $$ + 0);
fcntl(STDIN, F_SETFL, O_ASYNC | O_NONBLOCK);

sub become {
  my ($directory, $in, $out, $err, $count, @words) = @_;
  setsid;
  sigprocmask(SIG_SETMASK, $none);
  if (sysopen my $score, '/proc/self/oom_score_adj', O_WRONLY) { syswrite $score, 500 }
  my @paths = ($in, $out, $err);
  for my $number (0 .. 2) {
    my $mode = -c $paths[$number] ? O_RDWR : $number ? O_WRONLY : O_RDONLY;
    sysopen(my $file, $paths[$number], $mode | O_NOCTTY) or return;
    dup2(fileno $file, $number);
  }
  chdir $directory or return;
  for (splice @words, 0, $count) { my ($name, $value) = split /=/, $_, 2; $ENV{$name} = $value }
  exec { $words[0] } @words;
}

sub launch {
  pipe(my $failures, my $failure) or return 'failed ' . ($! + 0);
  my $pid = fork // return 'failed ' . ($! + 0);
  unless ($pid) {
    become(unpack '(Z*)*', $_[0]);
    syswrite $failure, $! + 0;
    _exit 127;
  }
  close $failure;
  sysread $failures, my $errno, 16;
  length $errno ? "failed $errno" : "started $pid";
}

my $input = '';
for (;;) {
  while ((my $pid = waitpid -1, WNOHANG) > 0) { syswrite STDOUT, "ended $pid $?\n" }
  my $read = sysread STDIN, $input, 65536, length $input;
  exit if defined $read && !$read;
  while (length($input) >= 4 && length($input) >= 4 + (my $length = unpack 'N', $input)) {
    syswrite STDOUT, launch(substr substr($input, 0, 4 + $length, ''), 4) . "\n";
  }
  sigsuspend $none unless $read;
}
`;

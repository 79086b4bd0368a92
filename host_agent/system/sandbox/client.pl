# Has a sandbox's supervisor run a program in place of this one:
#
#     perl client.pl SENDMSG FOLDER SOCKET PROGRAM...
#
# Every command waits for this to start. It is Perl, with no modules, because Python takes five
# times as long and a shell cannot pass its streams on. SENDMSG is that system call's number.

my ($sendmsg, $folder, $name, @command) = @ARGV;
my ($AF_UNIX, $SOCK_STREAM, $SOL_SOCKET, $SCM_RIGHTS, $TIOCNOTTY) = (1, 1, 1, 1, 0x5422);

if (-t STDIN && getpgrp() == $$) {    # so that the program can take the terminal
    $SIG{HUP} = "IGNORE";
    ioctl(STDIN, $TIOCNOTTY, 0);
}

# Through the open folder, since the socket's own path may be too long for an address.
open(my $opened, "<", $folder) or die "sandbox: $folder: $!\n";
socket(my $supervisor, $AF_UNIX, $SOCK_STREAM, 0) or die "sandbox: $!\n";
connect($supervisor, pack("S Z108", $AF_UNIX, "/proc/self/fd/" . fileno($opened) . "/$name"))
    or die "sandbox: it has ended ($!)\n";

my @variables = map { "$_=$ENV{$_}" } keys %ENV;
my $request = join("\0", readlink("/proc/self/cwd"), scalar(@command), @command, @variables);
my $size = pack("N", length($request));
my $vector = pack("P L!", $size, length($size));
my $streams = pack("L! i i i3", length(pack("L! i i i3")), $SOL_SOCKET, $SCM_RIGHTS, 0, 1, 2);
my $message = pack("P L! P L! P L! L!", undef, 0, $vector, 1, $streams, length($streams), 0);
syscall($sendmsg + 0, fileno($supervisor), $message, 0) > 0 or die "sandbox: $!\n";
send($supervisor, $request, 0);

my %numbers = (HUP => 1, INT => 2, QUIT => 3, TERM => 15);
$SIG{$_} = sub { send($supervisor, chr($numbers{ $_[0] }), 0) } for keys %numbers;
my ($code, $read);
do { $read = sysread($supervisor, $code, 1) } while !defined($read) && $! == 4;    # EINTR
$read or die "sandbox: it has ended\n";
exit(ord($code));

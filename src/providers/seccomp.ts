/**
 * The system calls that a Computer may make. Any other fails with EPERM.
 *
 * Chromium's sandbox needs `chroot` and new user, PID and network namespaces, so those are allowed. Root in such a
 * namespace still cannot mount, load BPF, use io_uring or keyrings, or open packet and netfilter sockets, which is
 * where most kernel exploits from user namespaces start.
 */

const ALLOWED = {
  files: `access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 fadvise64
    fallocate fchdir fchmod fchmodat fchmodat2 fchown fchownat fcntl fdatasync flock fstat fstatfs fsync ftruncate
    futimesat getcwd getdents getdents64 ioctl lchown link linkat lseek lstat memfd_create mkdir mkdirat mknod mknodat
    newfstatat open openat openat2 pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink
    readlinkat readv rename renameat renameat2 rmdir sendfile splice stat statfs statx symlink symlinkat sync
    sync_file_range syncfs tee truncate umask unlink unlinkat utime utimensat utimes write writev`,
  attributes: `fgetxattr flistxattr fremovexattr fsetxattr getxattr lgetxattr listxattr llistxattr lremovexattr
    lsetxattr removexattr setxattr`,
  waiting: `epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 futex futex_waitv
    inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_setup io_submit
    poll ppoll pselect6 select`,
  memory: `brk get_mempolicy madvise map_shadow_stack membarrier mincore mlock mlock2 mlockall mmap mprotect mremap mseal
    msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect`,
  processes: `arch_prctl execve execveat exit exit_group fork get_robust_list getpgid getpgrp getpid getppid getrlimit
    getrusage getsid gettid pidfd_open prctl prlimit64 restart_syscall rseq set_robust_list set_tid_address setpgid
    setrlimit setsid vfork wait4 waitid`,
  debugging: 'process_vm_readv process_vm_writev ptrace',
  scheduling: `getcpu getpriority ioprio_get ioprio_set sched_get_priority_max sched_get_priority_min sched_getaffinity
    sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam
    sched_setscheduler sched_yield setpriority`,
  signals: `kill pause pidfd_send_signal rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn
    rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4 tgkill tkill`,
  identity: `capget capset getegid geteuid getgid getgroups getresgid getresuid getuid setfsgid setfsuid setgid setgroups
    setregid setresgid setresuid setreuid setuid`,
  time: `alarm clock_getres clock_gettime clock_nanosleep getitimer gettimeofday nanosleep setitimer time timer_create
    timer_delete timer_getoverrun timer_gettime timer_settime timerfd_create timerfd_gettime timerfd_settime times`,
  sockets: `accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg sendmmsg
    sendmsg sendto setsockopt shutdown`,
  ipc: `mq_getsetattr mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd semctl semget
    semop semtimedop shmat shmctl shmdt shmget`,
  system: 'getrandom sysinfo uname',
  sandboxing: 'chroot landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp',
};

const FAMILY = { unix: 1, inet: 2, inet6: 10, netlink: 16 };
const NETLINK = { route: 0, socketDiagnostics: 4, deviceEvents: 15 };

/** CLONE_NEWNS, CLONE_NEWCGROUP, CLONE_NEWUTS and CLONE_NEWIPC. */
const DENIED_NAMESPACES = 0x0002_0000 | 0x0200_0000 | 0x0400_0000 | 0x0800_0000;

const EPERM = 1;
const ENOSYS = 38;

interface Comparison {
  index: number;
  op: string;
  value: number;
  valueTwo?: number;
}

const allow = (names: string[], ...args: Comparison[]) => ({ names, action: 'SCMP_ACT_ALLOW', args });
const equals = (index: number, value: number): Comparison => ({ index, op: 'SCMP_CMP_EQ', value });

export const seccompProfile = {
  defaultAction: 'SCMP_ACT_ERRNO',
  defaultErrnoRet: EPERM,
  syscalls: [
    allow(Object.values(ALLOWED).flatMap((names) => names.split(/\s+/))),
    allow(['clone', 'unshare'], { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: DENIED_NAMESPACES, valueTwo: 0 }),
    // A filter cannot see the flags of clone3. On ENOSYS the C library falls back to clone.
    { names: ['clone3'], action: 'SCMP_ACT_ERRNO', errnoRet: ENOSYS },
    allow(['socketpair'], equals(0, FAMILY.unix)),
    ...[FAMILY.unix, FAMILY.inet, FAMILY.inet6].map((family) => allow(['socket'], equals(0, family))),
    ...Object.values(NETLINK).map((protocol) => allow(['socket'], equals(0, FAMILY.netlink), equals(2, protocol))),
  ],
};

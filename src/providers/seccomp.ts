/**
 * The system calls that a Computer may make. Any other fails with EPERM.
 *
 * The browsers' sandboxes need `chroot` and new user, PID, network and IPC namespaces, so those are allowed. Root in such a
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
  rarer: `adjtimex cachestat clock_adjtime futex_requeue futex_wait futex_wake getxattrat io_pgetevents listxattrat
    modify_ldt name_to_handle_at process_mrelease remap_file_pages removexattrat setxattrat uretprobe`,
  thirtyTwoBit: `_llseek _newselect chown32 clock_adjtime64
    clock_getres_time64 clock_gettime64 clock_nanosleep_time64 fadvise64_64 fchown32 fcntl64 fstat64 fstatat64 fstatfs64
    ftruncate64 futex_time64 get_thread_area getegid32 geteuid32 getgid32 getgroups32 getresgid32 getresuid32 getuid32
    io_pgetevents_time64 ipc lchown32 lstat64 mmap2 mq_timedreceive_time64 mq_timedsend_time64 ppoll_time64
    pselect6_time64 recvmmsg_time64 rt_sigtimedwait_time64 sched_rr_get_interval_time64 semtimedop_time64
    sendfile64 set_thread_area setfsgid32 setfsuid32 setgid32 setgroups32 setregid32 setresgid32 setresuid32
    setreuid32 setuid32 sigprocmask sigreturn stat64 statfs64 timer_gettime64 timer_settime64 timerfd_gettime64
    timerfd_settime64 truncate64 ugetrlimit utimensat_time64 waitpid`,
  sandboxing: 'chroot landlock_add_rule landlock_create_ruleset landlock_restrict_self seccomp',
};

const FAMILY = { unix: 1, inet: 2, inet6: 10, netlink: 16 };
const NETLINK = { route: 0, socketDiagnostics: 4, deviceEvents: 15 };

const NETLINK_AUDIT = 9;

/** CLONE_NEWNS, CLONE_NEWCGROUP and CLONE_NEWUTS. */
const DENIED_NAMESPACES = 0x0002_0000 | 0x0200_0000 | 0x0400_0000;

/** Those that Docker allows, and the one with which a debugger turns off the randomisation of addresses. */
const PERSONALITIES = [0, 0x8, 0x2_0000, 0x2_0008, 0x4_0000, 0x4_0008, 0xffff_ffff];

const EPERM = 1;
const ENOSYS = 38;
const EPROTONOSUPPORT = 93;

interface Comparison {
  index: number;
  op: string;
  value: number;
  valueTwo?: number;
}

const allow = (names: string[], ...args: Comparison[]) => ({ names, action: 'SCMP_ACT_ALLOW', args });
const fail = (names: string[], errnoRet: number, ...args: Comparison[]) => ({
  names,
  action: 'SCMP_ACT_ERRNO',
  errnoRet,
  args,
});
const equals = (index: number, value: number): Comparison => ({ index, op: 'SCMP_CMP_EQ', value });

export const seccompProfile = {
  defaultAction: 'SCMP_ACT_ERRNO',
  defaultErrnoRet: EPERM,
  // Besides the host's own. Each one makes every start of a container slower, by about 10 ms.
  architectures: ['SCMP_ARCH_X86'],
  syscalls: [
    allow(Object.values(ALLOWED).flatMap((names) => names.split(/\s+/))),
    allow(['clone', 'unshare'], { index: 0, op: 'SCMP_CMP_MASKED_EQ', value: DENIED_NAMESPACES, valueTwo: 0 }),
    // A filter cannot see the flags of clone3. On ENOSYS the C library falls back to clone.
    fail(['clone3'], ENOSYS),
    // Nor can it see which kind of socket a 32-bit x86 program asks for through this call.
    fail(['socketcall'], ENOSYS),
    // With any other error, `useradd` and its like refuse to work without the audit log.
    fail(['socket'], EPROTONOSUPPORT, equals(0, FAMILY.netlink), equals(2, NETLINK_AUDIT)),
    ...PERSONALITIES.map((personality) => allow(['personality'], equals(0, personality))),
    allow(['socketpair'], equals(0, FAMILY.unix)),
    ...[FAMILY.unix, FAMILY.inet, FAMILY.inet6].map((family) => allow(['socket'], equals(0, family))),
    ...Object.values(NETLINK).map((protocol) => allow(['socket'], equals(0, FAMILY.netlink), equals(2, protocol))),
  ],
};

from snakemake_filecontract.audit.trace.processes import BEGIN, Processes

BEGINS = f'1 openat(AT_FDCWD</w>, "a{BEGIN}", O_WRONLY) = 3</w/a{BEGIN}>'


def after(*lines):
    processes = Processes("/w")
    for line in (BEGINS, *lines):
        processes.take(line)
    return processes


def test_calls_that_interleave_or_come_before_their_clone_reach_their_job():
    processes = after(
        "1 vfork( <unfinished ...>",
        '2 chdir("sub") = 0',
        '2 rename("a) = 0", "\\303\\251" <unfinished ...>',
        '9 openat(AT_FDCWD</w>, "other", O_RDONLY) = 3</w/other>',
        "1 <... vfork resumed>)              = 2",
        "2 <... rename resumed>)             = 0",
        '1 unlink("x") = 0',
    )
    (job,) = processes.jobs.values()
    assert job.written == {"/w/sub/é": "/w/sub/a) = 0"}
    assert job.removed == {"/w/sub/a) = 0", "/w/x"}
    assert "/w/other" not in job.read
    assert processes.not_understood == []


def test_a_line_that_cannot_be_read_is_not_dropped_in_silence():
    killed = '1 openat(AT_FDCWD</w>, "fifo", O_RDONLY) = ? ERESTARTSYS (To be restarted)'
    assert after(killed, '1 openat("torn').not_understood == ['openat("torn']


def test_a_process_in_a_pid_namespace_is_followed_or_counted_as_lost():
    processes = after(
        "1 vfork() = 2 /* 70 in strace's PID NS */",
        '70 unlink("seen") = 0',
        "70 clone(flags=CLONE_FS) = 3",
        '71 unlink("lost") = 0',
    )
    (job,) = processes.jobs.values()
    assert (job.removed, processes.unattributed) == ({"/w/seen"}, 1)

//! Forked processes that never outlive their parent.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use nix::sys::prctl::set_pdeathsig;
use nix::sys::resource::{Resource, UsageWho, getrlimit, getrusage, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::sys::time::TimeValLike;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid};

/// How far a stack may grow. Only the part that is used costs memory.
const STACK_BYTES: u64 = 1 << 30;

/// A child process, which is killed and reaped when this is dropped.
pub struct Process {
    id: Pid,
    running: bool,
}

impl Process {
    /// Runs `work` in a copy of this process, which must have one thread.
    pub fn fork(work: impl FnOnce()) -> nix::Result<Process> {
        let parent = getpid();
        #[allow(unsafe_code)]
        // SAFETY: The supervisor has one thread, since a scheduler's caller holds no SMT session
        // and nothing else in an analysis starts one. So the copy finds no lock taken and no
        // structure half written, and may run any code.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => Ok(Process { id: child, running: true }),
            ForkResult::Child => {
                // The second test covers a parent that died before the first took effect.
                let is_tied = set_pdeathsig(Signal::SIGKILL).is_ok() && getppid() == parent;
                let succeeded = is_tied && catch_unwind(AssertUnwindSafe(work)).is_ok();
                #[allow(clippy::exit, reason = "the copy must not return into its parent's work")]
                std::process::exit(i32::from(!succeeded))
            }
        }
    }

    /// Stops or continues the process.
    pub fn let_run(&mut self, running: bool) {
        if std::mem::replace(&mut self.running, running) != running {
            _ = kill(self.id, if running { Signal::SIGCONT } else { Signal::SIGSTOP });
        }
    }

    /// The bytes that the process has resident, apart from files such as the program itself.
    pub fn memory(&self) -> u64 {
        status_bytes(self.id, "RssAnon:")
    }

    /// Kills and reaps the process. Returns its processor time, and what it died of.
    pub fn end(self) -> (Duration, String) {
        let before = time_of_reaped_children();
        let cause = match std::mem::ManuallyDrop::new(self).kill_and_reap() {
            Ok(WaitStatus::Signaled(_, signal, _)) => format!("killed by {signal}"),
            Ok(WaitStatus::Exited(_, code)) => format!("exit code {code}"),
            _ => "cause unknown".into(),
        };
        (time_of_reaped_children().saturating_sub(before), cause)
    }

    fn kill_and_reap(&self) -> nix::Result<WaitStatus> {
        kill(self.id, Signal::SIGKILL)?;
        waitpid(self.id, None)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.kill_and_reap();
    }
}

/// The bytes that this process has resident.
pub fn own_memory() -> u64 {
    status_bytes(getpid(), "VmRSS:")
}

/// Lets the main thread's stack, and so every worker's, grow as far as the system allows.
pub fn enlarge_stack() {
    if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_STACK) {
        _ = setrlimit(Resource::RLIMIT_STACK, STACK_BYTES.clamp(soft, hard), hard);
    }
}

fn status_bytes(process: Pid, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(key)?.strip_suffix("kB"));
    kilobytes.and_then(|count| count.trim().parse::<u64>().ok()).unwrap_or(0) << 10
}

fn time_of_reaped_children() -> Duration {
    getrusage(UsageWho::RUSAGE_CHILDREN).map_or(Duration::ZERO, |usage| {
        Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
    })
}

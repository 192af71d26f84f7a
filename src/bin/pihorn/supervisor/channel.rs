//! The pipes between the supervisor and a worker, which carry one report a line.
//!
//! Only a worker's writes may block. The supervisor always reads, and queues what a stopped or
//! busy worker does not, so no cycle of waiting can form.

use std::collections::VecDeque;
use std::io::{self, BufRead, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags};
use pihorn::unstable::{Fate, Wire};
use serde::{Deserialize, Serialize};

/// The most that one read takes, so that a talkative worker cannot keep the supervisor from
/// its clock.
const CHUNK_BYTES: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
pub enum Report<Message> {
    Message(Message),
    Hurry,
    Ended(Fate),
}

impl<Message: Wire> Report<Message> {
    pub fn encode(&self) -> serde_json::Result<Vec<u8>> {
        let mut line = serde_json::to_vec(self)?;
        line.push(b'\n');
        Ok(line)
    }

    pub fn decode(line: &[u8]) -> serde_json::Result<Report<Message>> {
        serde_json::from_slice(line)
    }
}

fn never_block(pipe: impl AsFd) -> io::Result<()> {
    fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(())
}

/// The reading end of a pipe.
pub struct Receiver {
    pipe: PipeReader,
    unread: VecDeque<u8>,
    partial_line: Vec<u8>,
}

impl Receiver {
    /// A receiver that yields the lines of `first` before those of `pipe`.
    pub fn new(pipe: PipeReader, first: Vec<u8>) -> io::Result<Receiver> {
        never_block(&pipe)?;
        Ok(Receiver { pipe, unread: first.into(), partial_line: Vec::new() })
    }

    /// Takes in some of what has arrived, and says whether more can come.
    pub fn fill(&mut self) -> bool {
        let mut chunk = Vec::new();
        let read = (&self.pipe).take(CHUNK_BYTES).read_to_end(&mut chunk);
        self.unread.extend(&chunk);
        read.map_or_else(|error| error.kind() == ErrorKind::WouldBlock, |count| count > 0)
    }

    /// The next whole line among what has been taken in.
    pub fn line(&mut self) -> Option<Vec<u8>> {
        self.unread.read_until(b'\n', &mut self.partial_line).ok()?;
        self.partial_line.ends_with(b"\n").then(|| std::mem::take(&mut self.partial_line))
    }

    pub fn event(&self) -> PollFd<'_> {
        PollFd::new(self.pipe.as_fd(), PollFlags::POLLIN)
    }
}

/// The writing end of a pipe, with a queue for what does not fit.
pub struct Sender {
    pipe: PipeWriter,
    unsent: VecDeque<u8>,
}

impl Sender {
    pub fn new(pipe: PipeWriter) -> io::Result<Sender> {
        never_block(&pipe)?;
        Ok(Sender { pipe, unsent: VecDeque::new() })
    }

    pub fn queue(&mut self, line: &[u8]) {
        self.unsent.extend(line);
    }

    /// Writes as much of the queue as fits.
    pub fn flush(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        match self.pipe.write(self.unsent.as_slices().0) {
            Ok(count) => self.unsent.consume(count),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.unsent.clear(),
            Err(_) => {}
        }
    }

    /// What to wait for, if there is anything to write.
    pub fn event(&self) -> Option<PollFd<'_>> {
        (!self.unsent.is_empty()).then(|| PollFd::new(self.pipe.as_fd(), PollFlags::POLLOUT))
    }
}

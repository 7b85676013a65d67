//! The thread of the program that has made a call. `forward.c` is the other end.

use std::ffi::OsString;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

/// In the order of `enum request`.
#[derive(Clone, Copy)]
enum Request {
    Return,
    Read,
    Write,
    ReadText,
    Allocate,
    Map,
    Unmap,
    Call,
    Locate,
    Print,
    Stop,
}

/// So many reads are asked for at once that the requests cannot fill the socket.
const READS_AT_ONCE: usize = 64;

pub(crate) struct Caller {
    reader: BufReader<UnixStream>,
    /// Requests wait here until an answer is needed.
    writer: BufWriter<UnixStream>,
}

impl Caller {
    pub(crate) fn new(socket: UnixStream) -> io::Result<Self> {
        Ok(Self { reader: BufReader::new(socket.try_clone()?), writer: BufWriter::new(socket) })
    }

    fn request(&mut self, request: Request, operands: &[u64]) -> io::Result<()> {
        let mut words = [request as u64, 0, 0, 0, 0];
        words[1..][..operands.len()].copy_from_slice(operands);
        self.writer.write_all(words.map(u64::to_ne_bytes).as_flattened())
    }

    fn next_bytes(&mut self, len: u64) -> io::Result<Vec<u8>> {
        self.writer.flush()?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len as usize)?;
        let read = self.reader.by_ref().take(len).read_to_end(&mut bytes)?;
        if read as u64 == len { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    pub(crate) fn next_word(&mut self) -> io::Result<u64> {
        self.writer.flush()?;
        let mut bytes = [0; 8];
        self.reader.read_exact(&mut bytes).map(|()| u64::from_ne_bytes(bytes))
    }

    fn next_text(&mut self) -> io::Result<Vec<u8>> {
        let len = self.next_word()?;
        self.next_bytes(len)
    }

    /// A file, and an address as that file has it.
    pub(crate) fn next_location(&mut self) -> io::Result<(PathBuf, u64)> {
        Ok((OsString::from_vec(self.next_text()?).into(), self.next_word()?))
    }

    /// Ends the call.
    pub(crate) fn finish(&mut self, result: u64) -> io::Result<()> {
        self.request(Request::Return, &[result])
    }

    /// Ends the program, once its streams are flushed.
    pub(crate) fn stop(&mut self) -> io::Result<()> {
        self.request(Request::Stop, &[])
    }

    pub(crate) fn read(&mut self, address: u64, len: u64) -> io::Result<Vec<u8>> {
        self.request(Request::Read, &[address, len])?;
        self.next_bytes(len)
    }

    /// Reads pieces, each given by its address and length, with few round trips.
    pub(crate) fn read_each(&mut self, pieces: &[(u64, u64)]) -> io::Result<Vec<Vec<u8>>> {
        let mut all = Vec::with_capacity(pieces.len());
        for pieces in pieces.chunks(READS_AT_ONCE) {
            pieces.iter().try_for_each(|&(at, len)| self.request(Request::Read, &[at, len]))?;
            for &(_, len) in pieces {
                all.push(self.next_bytes(len)?);
            }
        }
        Ok(all)
    }

    pub(crate) fn read_words(&mut self, address: u64, count: usize) -> io::Result<Vec<u64>> {
        let bytes = self.read(address, 8 * count as u64)?;
        Ok(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect())
    }

    /// Reads a C string.
    pub(crate) fn read_text(&mut self, address: u64) -> io::Result<Vec<u8>> {
        self.request(Request::ReadText, &[address])?;
        self.next_text()
    }

    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.request(Request::Write, &[address, bytes.len() as u64])?;
        self.writer.write_all(bytes)
    }

    /// Adds to the program's standard output or error, behind what the program has buffered.
    pub(crate) fn print(&mut self, text: &[u8], is_error: bool) -> io::Result<()> {
        if !text.is_empty() {
            self.request(Request::Print, &[text.len() as u64, is_error.into()])?;
        }
        self.writer.write_all(text)
    }

    /// Puts a C string on the program's heap, for good.
    pub(crate) fn new_text(&mut self, text: &str) -> io::Result<u64> {
        self.request(Request::Allocate, &[text.len() as u64 + 1])?;
        let address = self.next_word()?;
        self.write(address, text.as_bytes()).map(|()| address)
    }

    /// Maps a file into the program, and gives the address unless there is no room.
    pub(crate) fn map(&mut self, file: BorrowedFd<'_>, len: u64) -> io::Result<Option<u64>> {
        self.request(Request::Map, &[std::process::id().into(), file.as_raw_fd() as u64, len])?;
        Ok(Some(self.next_word()?).filter(|&address| address != 0))
    }

    pub(crate) fn unmap(&mut self, address: u64, len: u64) -> io::Result<()> {
        self.request(Request::Unmap, &[address, len])
    }

    /// Has the program call one of its functions before the current call returns.
    pub(crate) fn call(&mut self, function: u64, [a, b, c]: [u64; 3]) -> io::Result<()> {
        self.request(Request::Call, &[function, a, b, c])
    }

    /// The executable or library that holds an address, and the address as that file has it.
    pub(crate) fn locate(&mut self, address: u64) -> io::Result<(PathBuf, u64)> {
        self.request(Request::Locate, &[address])?;
        self.next_location()
    }
}

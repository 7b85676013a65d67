//! The host's side of ROCm's hostcalls, through which AMD kernels print and get memory.
//!
//! A wave takes a packet from a stack of free ones, writes eight words for each lane, pushes the
//! packet on a stack of ready ones, and rings a doorbell, which interrupts the host. The host
//! answers in the same words and clears the packet's flag. The layout is that of
//! `rocclr/device/devhostcall.cpp` in ROCm/clr. Serving it, and not the library functions on top of
//! it, works whatever the compiler has inlined.

use std::convert::Infallible;

use results::{Cause, Finding};
use rustc_hash::FxHashMap;

use super::console::Assertion;
use super::format::{Arguments, format};
use crate::check::MemoryId;
use crate::lanes::lanes;
use crate::lock;
use crate::machine::attempt::Attempt;
use crate::machine::dispatch::LaunchObject;
use crate::memory::Object;

/// The buffer's fields, then those of its doorbell, which is an `amd_signal_t`, and a mailbox.
const HEADERS_AT: u64 = 0;
const PAYLOADS_AT: u64 = 8;
const DOORBELL_AT: u64 = 16;
const FREE: u64 = 24;
const READY: u64 = 32;
const INDEX_MASK: u64 = 40;
const DOORBELL: u64 = 64;
const MAILBOX_AT: u64 = DOORBELL + 16;
const MAILBOX: u64 = 128;
const HEADERS: u64 = 192;

/// A header's fields, after the link to the next.
const LANES: u64 = 8;
const SERVICE: u64 = 16;
const CONTROL: u64 = 20;
const HEADER_BYTES: u64 = 24;
const LANE_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * LANE_BYTES;

const PRINT: u64 = 2;
const DEVICE_MEMORY: u64 = 3;
/// What ROCm's `malloc` asks for at a time, to serve small requests from.
const SLAB_BYTES: u64 = 2 << 20;

/// A message is sent in pieces. The first word of each has these flags, the number of further words
/// in bits 5 to 7, and from bit 8 on the number that the host has given the message.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
/// A longer message is cut short.
const MOST_MESSAGE_BYTES: usize = 16 << 20;

/// How HIP's `assert` words its message, with the file, the line, the function and the condition.
const ASSERTION: &[u8] = b"%s:%u: %s: Device-side assertion `%s' failed.\n";

/// A buffer with a free packet for each of `waves`.
pub(in crate::machine) fn hostcall_buffer(
    name: String,
    waves: u64,
    is_concurrent: bool,
) -> Result<Object, Finding> {
    let packets = waves.max(2).next_power_of_two();
    let buffer = Object::new(name, payloads(packets) + packets * PAYLOAD_BYTES, is_concurrent)?;
    let start = LaunchObject::Hostcalls.address();
    // A link is an index with a count above it, and 0 ends a stack.
    let link = |index: u64| if index < packets { packets + index } else { 0 };
    let links = (0..packets).map(|index| (HEADERS + index * HEADER_BYTES, link(index + 1)));
    let fields = [
        (HEADERS_AT, start + HEADERS),
        (PAYLOADS_AT, start + payloads(packets)),
        (DOORBELL_AT, start + DOORBELL),
        (FREE, link(0)),
        (INDEX_MASK, packets - 1),
        (MAILBOX_AT, start + MAILBOX),
    ];
    links.chain(fields).for_each(|(offset, value)| buffer.store.write(offset, 8, value));
    Ok(buffer)
}

fn payloads(packets: u64) -> u64 {
    (HEADERS + packets * HEADER_BYTES).next_multiple_of(LANE_BYTES)
}

/// The messages that have begun and not ended.
#[derive(Default)]
pub(in crate::machine) struct Messages {
    open: FxHashMap<u64, Vec<u8>>,
    begun: u64,
}

/// What is left of a message. Each number has a word, and each string is padded to whole words.
struct Words<'m>(&'m [u8]);

impl Words<'_> {
    fn word(&mut self) -> u64 {
        let word = self.0.split_off(..8).and_then(|word| word.try_into().ok());
        word.map_or(0, u64::from_le_bytes)
    }

    fn text(&mut self) -> Vec<u8> {
        let text: Vec<_> = self.0.iter().copied().take_while(|&byte| byte != 0).collect();
        self.0 = self.0.get((text.len() + 1).next_multiple_of(8)..).unwrap_or_default();
        text
    }

    fn assertion(mut self) -> Assertion {
        let (file, line, _function, condition) =
            (self.text(), self.word(), self.text(), self.text());
        let [file, condition] =
            [file, condition].map(|text| String::from_utf8_lossy(&text).into_owned());
        Assertion { condition, file, line: line as u32 }
    }
}

impl Arguments for Words<'_> {
    type Error = Infallible;

    fn number(&mut self, _: u32) -> Result<u64, Infallible> {
        Ok(self.word())
    }

    fn string(&mut self, most: usize) -> Result<Vec<u8>, Infallible> {
        Ok(self.text().into_iter().take(most).collect())
    }
}

impl Attempt<'_> {
    /// Answers every packet that is ready. A finding's message follows the name of a thread.
    pub(crate) fn interrupt_host(&self, workgroup: u64) -> Result<(), Finding> {
        let buffer = self.memory.launch_object(LaunchObject::Hostcalls);
        if buffer.len == 0 {
            return Ok(());
        }
        let (store, _guard) = (&buffer.store, buffer.lock_atomics());
        // The kernel can overwrite any field, so the sizes come from the buffer's own.
        let packets = 1 << (buffer.len / PAYLOAD_BYTES).ilog2();
        let mut link = store.read(READY, 8);
        store.write(READY, 8, 0);
        for _ in 0..packets {
            if link == 0 {
                break;
            }
            let (header, payload) = (
                HEADERS + link % packets * HEADER_BYTES,
                payloads(packets) + link % packets * PAYLOAD_BYTES,
            );
            link = store.read(header, 8);
            for lane in lanes(store.read(header + LANES, 8)) {
                let start = payload + lane as u64 * LANE_BYTES;
                let words = std::array::from_fn(|at| store.read(start + 8 * at as u64, 8));
                store.write(
                    start,
                    8,
                    self.answer(workgroup, store.read(header + SERVICE, 4), words)?,
                );
            }
            store.write(header + CONTROL, 4, 0);
        }
        Ok(())
    }

    fn answer(&self, workgroup: u64, service: u64, words: [u64; 8]) -> Result<u64, Finding> {
        match (service, words) {
            (PRINT, [descriptor, piece @ ..]) => Ok(self.add_piece(workgroup, descriptor, &piece)),
            // The prelude's `malloc` sets the third word, which ROCm neither sets nor reads.
            (DEVICE_MEMORY, [0, SLAB_BYTES, 0, ..]) => {
                self.memory.heap.allocate(SLAB_BYTES, MemoryId::Slab)
            }
            (DEVICE_MEMORY, [0, bytes, ..]) => self.memory.heap.allocate(bytes, MemoryId::Heap),
            (DEVICE_MEMORY, [address, ..]) => self.memory.heap.free(address).map(|()| 0),
            _ => Err(Cause::Unsupported
                .because(format!("asks for hostcall service {service}, which CPU devices lack,"))),
        }
    }

    /// Gives the descriptor for the message's next piece, or after the last one its length in print.
    fn add_piece(&self, workgroup: u64, descriptor: u64, piece: &[u64]) -> u64 {
        let mut messages = lock(&self.messages);
        messages.begun += descriptor & BEGINS;
        let number = if descriptor & BEGINS != 0 { messages.begun } else { descriptor >> 8 };
        let mut message = messages.open.remove(&number).unwrap_or_default();
        if message.len() < MOST_MESSAGE_BYTES {
            let words = piece.iter().take(descriptor as usize >> 5 & 7);
            message.extend(words.flat_map(|word| word.to_le_bytes()));
        }
        if descriptor & ENDS == 0 {
            messages.open.insert(number, message);
            return number << 8;
        }
        let (mut words, mut console) = (Words(&message), lock(&self.console));
        let (is_error, template) = (words.word() & 1 != 0, words.text());
        if is_error && template == ASSERTION {
            console.note_failure(workgroup, Words(words.0).assertion());
        }
        let Ok(text) = format(&template, &mut words);
        console.print(workgroup, is_error, &text);
        text.len() as u64
    }
}

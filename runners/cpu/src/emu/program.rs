//! A kernel's instructions, decoded a basic block at a time when a wave first gets there.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::iter;
use std::sync::OnceLock;

use lowering::Target;
use lowering::ir::Disassembler;
use results::{Cause, Finding, Place};
use rustc_hash::FxHashMap;

use super::decode::Decoder;
use super::image::Image;
use super::instruction::{Exit, Instruction, Step};
use super::mode::Mode;
use super::uses::{Filter, Uses};
use crate::check::Site;

/// A step, where it is, and which registers it may use.
pub(super) struct Line {
    pub step: Step,
    pub site: Site,
    pub filter: Filter,
}

/// Instructions that run one after another.
pub(super) struct Block {
    pub lines: Vec<Line>,
    pub exit: Exit,
    pub exit_site: Site,
    pub exit_filter: Filter,
    /// How many there are, apart from waits and hints.
    pub instructions: u32,
    /// The address after the exit.
    pub next: u64,
    mode: Mode,
    /// The same instructions, as decoded for another mode.
    variant: OnceLock<Box<Block>>,
}

/// The words of code in one page of the table of blocks.
const PAGE: usize = 64;

type Page = [OnceLock<Box<Block>>; PAGE];

pub(super) struct Program {
    decoder: Decoder,
    /// The block that starts at each word. Paging spares a small launch of a large module the table.
    blocks: Vec<OnceLock<Box<Page>>>,
}

thread_local! {
    /// Making one takes longer than most kernels take to run.
    static DISASSEMBLERS: RefCell<FxHashMap<(Target, u32), Disassembler>> = RefCell::default();
}

impl Program {
    pub(super) fn new(image: &Image, decoder: Decoder) -> Self {
        let pages = image.code.0.len().div_ceil(4 * PAGE);
        Self { decoder, blocks: iter::repeat_with(OnceLock::new).take(pages).collect() }
    }

    /// The block that starts at `address`, unless no instruction can.
    #[inline(always)]
    pub(super) fn block(&self, image: &Image, address: u64, mode: Mode) -> Option<&Block> {
        let word = (code_offset(image, address)? / 4) as usize;
        let page = self
            .blocks
            .get(word / PAGE)?
            .get_or_init(|| Box::new([const { OnceLock::new() }; PAGE]));
        let mut place = &page[word % PAGE];
        loop {
            let block = place.get_or_init(|| Box::new(self.decode_block(image, address, mode)));
            if block.mode == mode {
                return Some(block);
            }
            place = &block.variant;
        }
    }

    /// Lends `read` the text and the length of the instruction at `address`.
    fn disassemble<T>(
        &self,
        image: &Image,
        address: u64,
        read: impl FnOnce(&str, u64) -> T,
    ) -> Result<T, Finding> {
        let code = code_offset(image, address).map(|offset| &image.code.0[offset as usize..]);
        let code =
            code.ok_or_else(|| Cause::Fault.because("execution ran past the end of the code"))?;
        let (target, wave_size) = (self.decoder.isa.target, self.decoder.wave_size);
        DISASSEMBLERS.with_borrow_mut(|disassemblers| {
            let disassembler = match disassemblers.entry((target, wave_size)) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(
                    Disassembler::new(target, wave_size)
                        .map_err(|why| Cause::Unsupported.because(why.to_string()))?,
                ),
            };
            let illegal = || Cause::Fault.because(format!("this is no instruction of {target}"));
            let (text, length) = disassembler.instruction(code).ok_or_else(illegal)?;
            Ok(read(text, length as u64))
        })
    }

    #[cold]
    fn decode_block(&self, image: &Image, mut address: u64, mode: Mode) -> Block {
        let decoder = Decoder { mode, ..self.decoder };
        let (mut lines, mut uses) = (Vec::new(), Uses::new(decoder.wave_size));
        loop {
            let decode =
                |text: &str, length| (decoder.decode(text, address + length), address + length);
            let (instruction, next) = self
                .disassemble(image, address, decode)
                .unwrap_or_else(|finding| (Instruction::Exit(Exit::Fail(finding)), address));
            let site = address.wrapping_sub(image.start) as Site;
            match instruction {
                Instruction::Hint => {}
                Instruction::Step(step) => {
                    uses.of_step(&step, None);
                    let filter = if step.indexes_registers() { Filter::MAX } else { uses.filter() };
                    lines.push(Line { step, site, filter });
                }
                Instruction::Exit(exit) => {
                    uses.of_exit(&exit);
                    let is_wait = |line: &&Line| matches!(line.step, Step::Wait(_));
                    return Block {
                        instructions: 1 + lines.iter().filter(|line| !is_wait(line)).count() as u32,
                        lines,
                        exit,
                        exit_site: site,
                        exit_filter: uses.filter(),
                        next,
                        mode,
                        variant: OnceLock::new(),
                    };
                }
            }
            address = next;
        }
    }
}

#[inline(always)]
fn code_offset(image: &Image, address: u64) -> Option<u64> {
    let (code, start) = &image.code;
    let offset = address.wrapping_sub(image.start).wrapping_sub(*start);
    (offset < code.len() as u64 && offset.is_multiple_of(4)).then_some(offset)
}

/// A kernel's code, in which a site is the offset from the start of the code object.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub image: &'a Image,
    pub program: &'a Program,
}

impl<'a> Code<'a> {
    pub(super) fn site(self, address: u64) -> Site {
        address.wrapping_sub(self.image.start) as Site
    }

    fn address(self, site: Site) -> u64 {
        self.image.start + u64::from(site)
    }

    pub(super) fn wave_of(self, thread: u16) -> u32 {
        u32::from(thread) / self.program.decoder.wave_size
    }

    /// The instructions from `site` to the next exit.
    pub(super) fn block_at(self, site: Site) -> Option<&'a Block> {
        self.program.block(self.image, self.address(site), self.program.decoder.mode)
    }

    pub(super) fn place(self, site: Site) -> Place {
        let text = self.program.disassemble(self.image, self.address(site), |it, _| it.to_owned());
        let (function, offset) = self.image.function_at(site.into()).unzip();
        let (file, line) = self.image.lines.at(site.into()).unzip();
        Place { instruction: text.ok(), function, offset, file, line, ..Place::default() }
    }

    /// Such as "`s_trap 2` at `helper`+0x1c".
    pub(super) fn describe(self, site: Site) -> String {
        let Place { instruction, function, offset, file, line, .. } = self.place(site);
        let at = match function.zip(offset) {
            Some((function, offset)) => format!("`{function}`+{offset:#x}"),
            None => format!("address {:#x}", self.address(site)),
        };
        let at = file.zip(line).map(|(file, line)| format!("{at} ({file}:{line})")).unwrap_or(at);
        instruction.map(|text| format!("`{text}` at {at}")).unwrap_or(at)
    }
}

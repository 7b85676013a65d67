//! A job's buffers in a worker: filling them, checking them and saving them.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use device::{Buffer, Observed, Start};
use results::Finding;

use super::recent::Recent;
use crate::data::{POISON, Values, compare, file_name, write_npy};
use crate::program::{BufferSpec, Program};

pub(super) struct Buffers<'a> {
    specs: &'a [BufferSpec],
    /// The seed of random inputs.
    seed: u64,
    recent: &'a mut Recent,
}

impl<'a> Buffers<'a> {
    pub(super) fn of(program: &'a Program, seed: u64, recent: &'a mut Recent) -> Self {
        let wanted = program.buffers.iter().flat_map(|spec| {
            spec.contents().map(move |(_, values)| (values, spec.element, spec.len))
        });
        recent.retain(wanted, seed);
        Self { specs: &program.buffers, seed, recent }
    }

    /// What each buffer starts with. `symbols` names those that are variables of the module.
    pub(super) fn fill(&mut self, symbols: Vec<Option<String>>) -> Result<Vec<Buffer>, String> {
        let specs = self.specs.iter();
        let buffer = |(spec, symbol): (&BufferSpec, _)| {
            let (bytes, start) = match &spec.init {
                Some(values) => (Rc::unwrap_or_clone(self.bytes(spec, values)?), Start::Given),
                None if spec.is_global => (vec![POISON; spec.size()], Start::Initializer),
                None => (vec![POISON; spec.size()], Start::Poisoned),
            };
            let (name, size) = (spec.name.clone(), spec.element.size());
            let checked = spec.expect.as_ref().map(|expect| &expect.criteria.range);
            let read_back = checked.map(|elements| elements.start * size..elements.end * size);
            Ok(Buffer {
                name,
                symbol,
                bytes,
                element_size: size,
                start,
                read_back,
                padding: Vec::new(),
            })
        };
        specs.zip(symbols).map(buffer).collect()
    }

    /// Tells the buffers where the reference run has found padding.
    pub(super) fn mark_padding(buffers: &mut [Buffer], reference: &Path) {
        for (index, buffer) in buffers.iter_mut().enumerate() {
            let flags = fs::read(padding_file(reference, index)).unwrap_or_default();
            buffer.padding = flags.into_iter().map(|flag| flag != 0).collect();
        }
    }

    /// Zeroes the padding, which is no part of a result.
    pub(super) fn clear_padding(buffers: &mut [Buffer]) {
        for Buffer { bytes, read_back, padding, .. } in buffers {
            let checked = bytes[read_back.clone().unwrap_or_default()].iter_mut();
            checked.zip(padding).filter(|(_, flag)| **flag).for_each(|(byte, _)| *byte = 0);
        }
    }

    /// Saves what the reference run left. Returns the buffers that show nothing of the kernel.
    pub(super) fn record(
        &self,
        finished: &[Buffer],
        observed: &Observed,
        folder: &Path,
    ) -> Result<Vec<(String, String)>, String> {
        let mut vacuous = Vec::new();
        let all = self.specs.iter().zip(finished).enumerate();
        for (index, (spec, got)) in all.filter(|(_, (spec, _))| spec.expects_reference()) {
            let path = reference_file(folder, index);
            fs::write(&path, &got.bytes).map_err(|why| unwritable(&path, why))?;
            if !got.padding.is_empty() {
                let (path, flags) = (padding_file(folder, index), got.padding.iter());
                let flags: Vec<u8> = flags.map(|&flag| flag.into()).collect();
                fs::write(&path, flags).map_err(|why| unwritable(&path, why))?;
            }
            let checked = &got.bytes[got.read_back.clone().unwrap_or_default()];
            let is_nan = |bits| spec.element.decode(bits).as_float().is_nan();
            if observed.stored.get(index) == Some(&false) {
                vacuous.push((spec.name.clone(), "no launch stores to it".to_owned()));
            } else if spec.element.each(checked).all(is_nan) {
                vacuous.push((spec.name.clone(), "every element of it ends as NaN".to_owned()));
            }
        }
        Ok(vacuous)
    }

    /// Compares the buffers with what is expected. The reference run's are in `reference`.
    pub(super) fn verify(
        &mut self,
        finished: &[Buffer],
        reference: &Path,
    ) -> Result<Vec<Finding>, String> {
        let mut findings = Vec::new();
        for (index, (spec, got)) in self.specs.iter().zip(finished).enumerate() {
            if let Some((expect, wanted)) =
                spec.expect.as_ref().zip(self.expected(index, reference)?)
            {
                let (criteria, is_poisoned) = (&expect.criteria, got.start == Start::Poisoned);
                findings.extend(compare(
                    &spec.name,
                    spec.element,
                    &got.bytes,
                    &wanted,
                    criteria,
                    is_poisoned,
                ));
            }
        }
        Ok(findings)
    }

    /// Saves each buffer's input and, if the launches `finished`, what it held and should have held.
    pub(super) fn save(
        &mut self,
        folder: &Path,
        finished: Option<(&[Buffer], &Path)>,
    ) -> Result<(), String> {
        fs::create_dir_all(folder).map_err(|why| unwritable(folder, why))?;
        for (index, spec) in self.specs.iter().enumerate() {
            let save = |role, bytes: &[u8]| {
                let path = folder.join(format!("{}.{role}.npy", file_name(&spec.name)));
                write_npy(&path, spec.element, bytes).map_err(|why| unwritable(&path, why))
            };
            if let Some(init) = &spec.init {
                save("init", &self.bytes(spec, init)?)?;
            }
            if let Some((buffers, reference)) = finished
                && let Some(wanted) = self.expected(index, reference)?
            {
                save("got", &buffers[index].bytes)?;
                save("wanted", &wanted)?;
            }
        }
        Ok(())
    }

    fn bytes(&mut self, spec: &BufferSpec, values: &Values) -> Result<Rc<Vec<u8>>, String> {
        self.recent.bytes(values, spec.element, spec.len, self.seed)
    }

    fn expected(&mut self, index: usize, reference: &Path) -> Result<Option<Rc<Vec<u8>>>, String> {
        let (spec, reference) =
            (&self.specs[index], Values::File(reference_file(reference, index)));
        let values = spec.expect.as_ref().map(|it| it.values.as_ref().unwrap_or(&reference));
        values.map(|values| self.bytes(spec, values)).transpose()
    }
}

fn reference_file(folder: &Path, buffer: usize) -> PathBuf {
    folder.join(format!("{buffer}.bin"))
}

fn padding_file(folder: &Path, buffer: usize) -> PathBuf {
    folder.join(format!("{buffer}.padding"))
}

fn unwritable(path: &Path, why: io::Error) -> String {
    format!("cannot write {}: {why}", path.display())
}

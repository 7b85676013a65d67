//! A job's buffers in a worker: filling them, checking them and saving them.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use device::{Buffer, Start};
use results::Finding;

use super::artifacts::buffer_file;
use super::protocol::Job;
use crate::data::{POISON, Recent, Values, compare, write_npy};
use crate::program::BufferSpec;

pub(super) struct Buffers<'a> {
    job: &'a Job,
    recent: &'a mut Recent,
}

impl<'a> Buffers<'a> {
    pub(super) fn of(job: &'a Job, recent: &'a mut Recent) -> Self {
        let wanted =
            job.program.contents().map(|(spec, _, values)| (values, spec.element, spec.len));
        recent.retain(wanted, job.seed);
        Self { job, recent }
    }

    /// What each buffer starts with. `symbols` names those that are variables of the module.
    pub(super) fn fill(&mut self, symbols: Vec<Option<String>>) -> Result<Vec<Buffer>, String> {
        let specs = self.job.program.buffers.iter();
        let buffer = |(spec, symbol): (&BufferSpec, _)| {
            let (bytes, start) = match &spec.init {
                Some(values) => (Rc::unwrap_or_clone(self.bytes(spec, values)?), Start::Given),
                None if spec.is_global => (vec![POISON; spec.size()], Start::Initializer),
                None => (vec![POISON; spec.size()], Start::Poisoned),
            };
            let (name, size) = (spec.name.clone(), spec.element.size());
            let checked = spec.expect.as_ref().map(|expect| &expect.criteria.range);
            let read_back = checked.map(|elements| elements.start * size..elements.end * size);
            Ok(Buffer { name, symbol, bytes, element_size: size, start, read_back })
        };
        specs.zip(symbols).map(buffer).collect()
    }

    /// Compares the buffers with what is expected. The reference run saves them instead.
    pub(super) fn check(&mut self, finished: &[Buffer]) -> Result<Vec<Finding>, String> {
        let mut failures = Vec::new();
        for (index, (spec, got)) in self.job.program.buffers.iter().zip(finished).enumerate() {
            if self.job.is_reference && spec.expects_reference() {
                let path = self.reference_file(index);
                fs::write(&path, &got.bytes)
                    .map_err(|why| format!("cannot write {}: {why}", path.display()))?;
            } else if let Some(expect) = spec.expect.as_ref().filter(|_| !self.job.is_reference) {
                let wanted = self.expected(spec, index)?.unwrap_or_default();
                let is_poisoned = got.start == Start::Poisoned;
                failures.extend(compare(
                    &spec.name,
                    spec.element,
                    &got.bytes,
                    &wanted,
                    &expect.criteria,
                    is_poisoned,
                ));
            }
        }
        Ok(failures)
    }

    /// Saves each buffer's input and, if the launches ended, what it held and should have held.
    pub(super) fn save(
        &mut self,
        folder: &Path,
        finished: Option<&[Buffer]>,
    ) -> Result<(), Box<dyn std::error::Error>> {
        fs::create_dir_all(folder)?;
        for (index, spec) in self.job.program.buffers.iter().enumerate() {
            let save = |role, bytes: &[u8]| {
                write_npy(&buffer_file(folder, spec, role), spec.element, bytes)
            };
            if let Some(init) = &spec.init {
                save("init", &self.bytes(spec, init)?)?;
            }
            if let Some(buffers) = finished
                && let Some(wanted) = self.expected(spec, index)?
            {
                save("got", &buffers[index].bytes)?;
                save("wanted", &wanted)?;
            }
        }
        Ok(())
    }

    fn bytes(&mut self, spec: &BufferSpec, values: &Values) -> Result<Rc<Vec<u8>>, String> {
        self.recent.bytes(values, spec.element, spec.len, self.job.seed)
    }

    fn expected(&mut self, spec: &BufferSpec, index: usize) -> Result<Option<Rc<Vec<u8>>>, String> {
        let reference = Values::File(self.reference_file(index));
        let values = spec.expect.as_ref().map(|it| it.values.as_ref().unwrap_or(&reference));
        values.map(|values| self.bytes(spec, values)).transpose()
    }

    fn reference_file(&self, buffer: usize) -> PathBuf {
        self.job.reference.join(format!("{buffer}.bin"))
    }
}

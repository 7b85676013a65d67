//! Streams, events and callbacks.

use super::table::{Out, Table};
use crate::call::Call;
use crate::failure::{Outcome, Status, require};

/// `hipEventDisableTiming` and `cudaEventDisableTiming`
const UNTIMED: u32 = 2;

pub(super) fn add(table: &mut Table) {
    table.add("StreamCreate", |call: &mut Call<'_>, out: Out<u64>| create(call, out, 0, 0));
    table.add(
        "StreamCreateWithFlags cuStreamCreate",
        |call: &mut Call<'_>, out: Out<u64>, flags: u32| create(call, out, flags, 0),
    );
    table.add("StreamCreateWithPriority cuStreamCreateWithPriority", create);
    table.add("StreamDestroy cuStreamDestroy_v2", |call: &mut Call<'_>, stream: u64| {
        require(call.process.streams.destroy(stream), Status::InvalidHandle)
    });
    // A query always finds the work done, and the program may rely on that.
    table.add("StreamSynchronize StreamQuery cuStreamSynchronize cuStreamQuery", synchronize);
    table.add(
        "StreamWaitEvent cuStreamWaitEvent",
        |call: &mut Call<'_>, stream: u64, event: u64| {
            let stream = call.stream(stream)?;
            found(call.process.streams.make_wait(stream, event))
        },
    );
    table.add(
        "StreamGetFlags cuStreamGetFlags",
        |call: &mut Call<'_>, stream: u64, out: Out<u32>| {
            let stream = call.stream(stream)?;
            out.set(call, found(call.process.streams.get(stream))?.flags)
        },
    );
    table.add(
        "StreamGetPriority cuStreamGetPriority",
        |call: &mut Call<'_>, stream: u64, out: Out<u32>| {
            let stream = call.stream(stream)?;
            out.set(call, found(call.process.streams.get(stream))?.priority as u32)
        },
    );
    table.add(
        "DeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange",
        |call: &mut Call<'_>, least: Out<u32>, greatest: Out<u32>| {
            least.set_if_wanted(call, 0).and_then(|()| greatest.set_if_wanted(call, -1i32 as u32))
        },
    );
    table.add("StreamIsCapturing", |call: &mut Call<'_>, stream: u64, status: Out<u32>| {
        call.stream(stream).and_then(|_| status.set(call, 0))
    });
    // Once a callback has run, the host may know by its own means that the stream has got there.
    table.add(
        "StreamAddCallback cuStreamAddCallback",
        |call: &mut Call<'_>, stream: u64, function: u64, data: u64| {
            require(function != 0, Status::InvalidValue)
                .and_then(|()| synchronize(call, stream))?;
            Ok(call.caller.call(function, [stream, 0, data])?)
        },
    );
    table.add(
        "LaunchHostFunc cuLaunchHostFunc",
        |call: &mut Call<'_>, stream: u64, function: u64, data: u64| {
            require(function != 0, Status::InvalidValue)
                .and_then(|()| synchronize(call, stream))?;
            Ok(call.caller.call(function, [data, 0, 0])?)
        },
    );

    table.add("EventCreate", |call: &mut Call<'_>, out: Out<u64>| create_event(call, out, 0));
    table.add("EventCreateWithFlags cuEventCreate", create_event);
    table.add("EventDestroy cuEventDestroy_v2", |call: &mut Call<'_>, event: u64| {
        found(call.process.streams.events.remove(&event)).map(drop)
    });
    table.add("EventRecord EventRecordWithFlags cuEventRecord", record);
    table.add(
        "EventSynchronize EventQuery cuEventSynchronize cuEventQuery",
        |call: &mut Call<'_>, event: u64| {
            call.stream(0)?;
            found(call.process.streams.wait_for_event(event))
        },
    );
    table.add(
        "EventElapsedTime cudaEventElapsedTime_v2 cuEventElapsedTime cuEventElapsedTime_v2",
        elapsed,
    );
}

fn found<T>(by_handle: Option<T>) -> Outcome<T> {
    Ok(by_handle.ok_or(Status::InvalidHandle)?)
}

fn create(call: &mut Call<'_>, out: Out<u64>, flags: u32, priority: i32) -> Outcome {
    require(flags <= 1, Status::InvalidValue)?;
    let stream = call.process.streams.create(flags, priority.clamp(-1, 0));
    out.set(call, stream)
}

fn synchronize(call: &mut Call<'_>, stream: u64) -> Outcome {
    call.stream(stream).map(|stream| call.process.streams.wait_for(stream))
}

fn create_event(call: &mut Call<'_>, out: Out<u64>, flags: u32) -> Outcome {
    let event = call.process.streams.create_event(flags);
    out.set(call, event)
}

pub(super) fn record(call: &mut Call<'_>, event: u64, stream: u64) -> Outcome {
    let stream = call.stream(stream)?;
    found(call.process.streams.record(event, stream))
}

/// The time is the CPU's. A program that is given one may conclude that both events are past.
fn elapsed(call: &mut Call<'_>, out: Out<u32>, start: u64, end: u64) -> Outcome {
    let streams = &mut call.process.streams;
    let [start, end] = [start, end].map(|event| {
        streams.wait_for_event(event)?;
        streams.events.get(&event).filter(|event| event.flags & UNTIMED == 0)?.recorded
    });
    let (start, end) = found(start.zip(end))?;
    let seconds = (end - start).as_secs_f32() - (start - end).as_secs_f32();
    out.set(call, (1e3 * seconds).to_bits())
}

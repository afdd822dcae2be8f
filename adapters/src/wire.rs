//! A buffered connection with heartbeats, for MQTT and STOMP, which this crate speaks itself.

use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::time::{Instant, Interval, MissedTickBehavior};

use crate::Error;
use crate::socket::{self, Stream};

const READ_BYTES: usize = 16 << 10;
const PINGS_PER_KEEP_ALIVE: u8 = 3;
/// How long to look for the broker's reason once a write has failed.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub(crate) struct Wire {
    /// Bytes that have been read but not yet decoded.
    pub input: BytesMut,
    output: BytesMut,
    unflushed: bool,
    reader: ReadHalf<Box<dyn Stream>>,
    writer: WriteHalf<Box<dyn Stream>>,
    pings: Interval,
    pings_unanswered: u8,
}

/// Why [`Wire::write_and_read`] returned.
#[derive(PartialEq)]
pub(crate) enum WireEvent {
    Read,
    PingDue,
}

impl Wire {
    /// The connection counts as lost once the broker has been silent for longer than `keep_alive`.
    pub(crate) fn new(stream: Box<dyn Stream>, keep_alive: Duration) -> Self {
        let (reader, writer) = tokio::io::split(stream);
        let (input, output) = Default::default();
        Self {
            input,
            output,
            unflushed: false,
            reader,
            writer,
            pings: pings(keep_alive),
            pings_unanswered: 0,
        }
    }

    pub(crate) fn keep_alive(&mut self, keep_alive: Duration) {
        self.pings = pings(keep_alive);
    }

    /// The buffer to append outgoing bytes to.
    pub(crate) fn output(&mut self) -> &mut BytesMut {
        self.unflushed = true;
        &mut self.output
    }

    /// Waits until a ping is due, for a caller that is not reading and so cannot judge the broker's
    /// silence. It is cancel-safe.
    pub(crate) async fn ping_due(&mut self) {
        self.pings.tick().await;
        self.pings_unanswered = 0;
    }

    /// Writes the output. It is cancel-safe.
    pub(crate) async fn flush(&mut self) -> Result<(), Error> {
        write(&mut self.writer, &mut self.output, &mut self.unflushed).await
    }

    /// Writes the output while it waits for more input. It is cancel-safe.
    pub(crate) async fn write_and_read(&mut self) -> Result<WireEvent, Error> {
        if self.input.capacity() - self.input.len() < READ_BYTES / 4 {
            self.input.reserve(READ_BYTES);
        }
        loop {
            let unflushed = self.unflushed;
            tokio::select! {
                biased;
                written = write(&mut self.writer, &mut self.output, &mut self.unflushed), if unflushed => {
                    if let Err(error) = written {
                        // A broker that closes the connection has often said why.
                        let reading = self.reader.read_buf(&mut self.input);
                        return match tokio::time::timeout(LAST_WORDS, reading).await {
                            Ok(Ok(1..)) => Ok(WireEvent::Read),
                            _ => Err(error),
                        };
                    }
                }
                _ = self.pings.tick() => {
                    self.pings_unanswered = self.pings_unanswered.saturating_add(1);
                    return match self.pings_unanswered {
                        0..=PINGS_PER_KEEP_ALIVE => Ok(WireEvent::PingDue),
                        _ => Err(Error::lost("it stopped answering")),
                    };
                }
                read = self.reader.read_buf(&mut self.input) => {
                    self.pings_unanswered = 0;
                    return match read.map_err(|cause| socket::failed(&cause))? {
                        0 => Err(Error::lost("the broker closed it")),
                        _ => Ok(WireEvent::Read),
                    };
                }
            }
        }
    }
}

async fn write(
    writer: &mut WriteHalf<Box<dyn Stream>>,
    output: &mut BytesMut,
    unflushed: &mut bool,
) -> Result<(), Error> {
    writer.write_all_buf(output).await.map_err(|cause| socket::failed(&cause))?;
    writer.flush().await.map_err(|cause| socket::failed(&cause))?;
    *unflushed = false;
    Ok(())
}

fn pings(keep_alive: Duration) -> Interval {
    let period = keep_alive / u32::from(PINGS_PER_KEEP_ALIVE);
    let mut pings = tokio::time::interval_at(Instant::now() + period, period);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    pings
}

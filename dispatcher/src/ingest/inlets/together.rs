//! Storing the items of several messages together, and telling which message a bad one came in.

use hailer_adapters::Delivery;

use super::Inlet;
use super::consume::{Payload, Rejection};
use crate::platform::problem::Result;

pub(super) struct Together {
    rejections: Vec<Rejection>,
    /// For each item: the index of its message, and its index there if the message has several.
    origins: Vec<(usize, Option<usize>)>,
}

impl Together {
    /// Returns the items of all the messages that can be read.
    pub fn read<T>(
        inlet: &Inlet,
        messages: &[Delivery],
        read: impl Fn(Payload<'_>) -> Result<Vec<T>>,
    ) -> (Self, Vec<T>) {
        let (mut rejections, mut origins, mut items) =
            (vec![None; messages.len()], Vec::new(), Vec::new());
        for (number, message) in messages.iter().enumerate() {
            match inlet.payload(message).and_then(&read) {
                Ok(read) => {
                    origins.extend(
                        (0..read.len()).map(|place| (number, (read.len() > 1).then_some(place))),
                    );
                    items.extend(read);
                }
                Err(problem) => rejections[number] = Some(problem.detail),
            }
        }
        (Self { rejections, origins }, items)
    }

    /// For each message, given the index and reason of each item that was `rejected`.
    pub fn rejections(
        mut self,
        items: &str,
        rejected: impl Iterator<Item = (usize, String)>,
    ) -> Vec<Rejection> {
        for (index, reason) in rejected {
            let (number, place) = self.origins[index];
            self.rejections[number].get_or_insert_with(|| match place {
                Some(place) => format!("[{place}]: {reason}. The valid {items} were stored"),
                None => reason,
            });
        }
        self.rejections
    }
}

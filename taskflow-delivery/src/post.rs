//! Sending: the intent is committed before each request, and its result after.

use std::collections::HashSet;
use std::pin::pin;

use futures_util::future::{Either, join_all, pending, select};
use futures_util::stream::{FuturesUnordered, Stream, StreamExt};
use jiff::Timestamp;
use taskflow_connectors::channels::{Channel, Channels, Destination, Part, Recipient, SendError, Template};
use taskflow_core::{Period, Store, StoreError};

use crate::outbox::queue::{self, Waiting};
use crate::outbox::{self, Receipt};
use crate::{Letter, Next, Progress, Route};

/// A wait up to this long is sat out on the spot. It covers every chat's pace.
const SHORT_WAIT: Period = Period::seconds(3);

/// Sends what the outbox holds.
#[derive(Clone, Copy)]
pub struct Post<'a> {
    pub store: &'a Store,
    /// Each letter's own folder takes the place of the one here.
    pub channels: Channels<'a>,
    /// Gets what is sent to `stdout`.
    pub print: &'a (dyn Fn(&str) + Sync),
}

impl Post<'_> {
    /// Posts a letter that only the caller sends, and goes as far as it can without a long wait. If a receipt
    /// has a `next_attempt_at`, call this again then. It also picks up where a dead process left off.
    pub async fn send(&self, letter: &Letter) -> Result<Vec<Receipt>, StoreError> {
        let posted = letter.clone();
        let stored = self.store.write(move |tx| {
            outbox::insert(tx, &posted, false)?;
            let receipts = outbox::of_letter(tx, &posted.key)?;
            outbox::update_each(tx, &receipts, |progress| progress.interrupt(tx.now()))?;
            // The letter as first posted has the date that its parts were rendered with.
            Ok::<_, StoreError>(outbox::letter(tx, &posted.key)?.unwrap_or(posted))
        });
        let letter = stored.await?;
        let sent = join_all(letter.to.iter().map(|recipient| self.advance(&letter, recipient))).await;
        sent.into_iter().collect::<Result<(), _>>()?;
        self.store.read(move |tx| outbox::of_letter(tx, &letter.key)).await
    }

    /// Like [`Post::send`], but waits out every back-off, so that each receipt is settled.
    pub async fn send_to_the_end(&self, letter: &Letter) -> Result<Vec<Receipt>, StoreError> {
        loop {
            let receipts = self.send(letter).await?;
            match receipts.iter().filter_map(|receipt| receipt.next_attempt_at).min() {
                Some(due) => self.store.clock().sleep_until(due).await,
                None => return Ok(receipts),
            }
        }
    }

    /// Sends the queued letters that are due, and any that sending them gives rise to. It leaves one that another
    /// process was able to try and this one cannot open, since that process has the token.
    pub async fn flush(&self) -> Result<(), StoreError> {
        loop {
            let mut due = Vec::new();
            for head in self.store.read(queue::heads).await? {
                if head.due <= self.store.clock().now() {
                    let (letter, recipient) = self.fetch(&head).await?;
                    if !head.tried || self.prepare(&letter, &recipient).is_ok() {
                        due.push(head);
                    }
                }
            }
            if due.is_empty() {
                return Ok(());
            }
            let sent = join_all(due.iter().map(|head| self.carry(head))).await;
            sent.into_iter().collect::<Result<(), _>>()?;
        }
    }

    /// Sends queued letters as they fall due, and looks for new ones at each of `wakeups`. When those end, it
    /// finishes the sends in hand. A receiver that stalls holds up only its own letters.
    pub async fn serve(&self, wakeups: impl Stream<Item = ()>) -> Result<(), StoreError> {
        let mut wakeups = pin!(wakeups);
        let (mut in_hand, mut busy) = (FuturesUnordered::new(), HashSet::new());
        let mut outcome = Ok(());
        while outcome.is_ok() {
            let heads = self.store.read(queue::heads).await?;
            let now = self.store.clock().now();
            let next_due = heads.iter().map(|head| head.due).filter(|due| *due > now).min();
            for head in heads.into_iter().filter(|head| head.due <= now) {
                let id = (head.key.clone(), head.destination.clone());
                if busy.insert(id.clone()) {
                    in_hand.push(async move { (self.carry(&head).await, id) });
                }
            }
            let finished = pin!(async {
                match in_hand.next().await {
                    Some(finished) => finished,
                    None => pending().await,
                }
            });
            let timer = self.store.clock().sleep_until(next_due.unwrap_or(Timestamp::MAX));
            match select(finished, select(wakeups.next(), timer)).await {
                Either::Left(((result, id), _)) => {
                    busy.remove(&id);
                    outcome = result;
                }
                Either::Right((Either::Left((None, _)), _)) => break,
                Either::Right(_) => {}
            }
        }
        while let Some((result, _)) = in_hand.next().await {
            outcome = outcome.and(result);
        }
        outcome
    }

    /// No caller waits for a queued letter's receipt, so its trouble is logged.
    async fn carry(&self, waiting: &Waiting) -> Result<(), StoreError> {
        let (letter, recipient) = self.fetch(waiting).await?;
        self.advance(&letter, &recipient).await?;
        let (sender, purpose) = (letter.sender().to_owned(), letter.purpose);
        let receipts = self.store.read(move |tx| outbox::of_letter(tx, &letter.key)).await?;
        let receipt = receipts.iter().find(|receipt| receipt.destination == waiting.destination);
        if let Some(trouble) = receipt.and_then(Receipt::trouble) {
            tracing::warn!("the {purpose} from {sender} was ready, but {trouble}");
        }
        Ok(())
    }

    async fn fetch(&self, waiting: &Waiting) -> Result<(Letter, Recipient), StoreError> {
        let key = waiting.key.clone();
        let found = self.store.read(move |tx| outbox::letter(tx, &key)).await?.and_then(|letter| {
            let recipient = letter.to.iter().find(|each| each.to.to_string() == waiting.destination)?.clone();
            Some((letter, recipient))
        });
        found.ok_or_else(|| rusqlite::Error::QueryReturnedNoRows.into())
    }

    /// Sends part after part, until the delivery is settled or has a long wait ahead.
    async fn advance(&self, letter: &Letter, recipient: &Recipient) -> Result<(), StoreError> {
        let (clock, prepared) = (self.store.clock(), self.prepare(letter, recipient));
        let pace = prepared.as_ref().map_or(Period::default(), |(channel, _)| Period(channel.pace()));
        let route = (prepared.as_ref().map_err(Clone::clone))
            .map(|(channel, parts)| Route { parts: parts.len(), deduplicates: channel.deduplicates() });
        let delivery = Delivery { key: letter.key.clone(), destination: recipient.to.to_string(), pace };
        loop {
            match delivery.clone().begin(self.store, route.clone()).await? {
                Next::Send(index)
                    if let Ok((channel, parts)) = &prepared
                        && let Some(part) = parts.get(index) =>
                {
                    let result = if recipient.to == Destination::Stdout {
                        (self.print)(&part.body);
                        Ok(None)
                    } else {
                        channel.send(part, clock.now()).await
                    };
                    if delivery.clone().record(self.store, index, result).await?.due().is_none() {
                        return Ok(());
                    }
                }
                Next::Wait(until) if until <= SHORT_WAIT.after(clock.now()) => clock.sleep_until(until).await,
                _ => return Ok(()),
            }
        }
    }

    fn prepare(&self, letter: &Letter, recipient: &Recipient) -> Result<(Channel, Vec<Part>), SendError> {
        let message = letter.message.as_ref().ok_or_else(|| SendError::permanent("it is empty"))?;
        let channel = Channels { folder: &letter.folder, ..self.channels }.open(&recipient.to)?;
        let template = recipient.template.as_ref().map(|path| Template::load(&letter.folder.join(path)));
        let parts =
            channel.render(&letter.idempotency_key(recipient), message, template.transpose()?.as_ref())?;
        Ok((channel, parts))
    }
}

/// The two commits around each request.
#[derive(Clone)]
struct Delivery {
    key: String,
    destination: String,
    pace: Period,
}

impl Delivery {
    async fn begin(self, store: &Store, route: Result<Route, SendError>) -> Result<Next, StoreError> {
        let Self { key, destination, pace } = self;
        let begun = store.write(move |tx| {
            let busy = outbox::busy_until(tx, &destination, pace)?;
            let next = outbox::update(tx, &key, &destination, |progress| match busy.zip(progress.due()) {
                Some((free, due)) => Next::Wait(free.max(due)),
                None => progress.begin(route, tx.now()),
            })?;
            if let Next::Send(_) = next {
                outbox::occupy(tx, &destination, pace)?;
            }
            Ok(next)
        });
        begun.await
    }

    async fn record(
        self,
        store: &Store,
        part: usize,
        result: Result<Option<String>, SendError>,
    ) -> Result<Progress, StoreError> {
        let Self { key, destination, pace } = self;
        let recorded = store.write(move |tx| {
            outbox::occupy(tx, &destination, pace)?;
            outbox::update(tx, &key, &destination, |progress| {
                let error = result.as_ref().err().cloned();
                progress.record(part, result, tx.now());
                if let Some(error) = error.filter(|_| progress.due().is_some()) {
                    tracing::warn!("sending to {destination}: {error}; trying again");
                }
                progress.clone()
            })
        });
        recorded.await
    }
}

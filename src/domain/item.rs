//! Items: their settings, their counts, and whether they can be had.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Code, Count, Label, Lane, Limit, Money, Problem, Sale, SaleId, SaleState, Sku, Time, patch,
    sale::check_window, sent, strictly,
};

/// Always `total = available + held + sold`, and none is negative.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Item {
    pub sku: Sku,
    pub name: Option<Label>,
    pub price: Option<Money>,
    pub per_buyer_limit: Option<Limit>,
    pub sale: Option<SaleId>,
    pub starts_at: Option<Time>,
    pub ends_at: Option<Time>,
    pub total: i64,
    pub available: i64,
    pub held: i64,
    pub sold: i64,
    /// Units that are promised but, by the last count, do not exist. Any that arrive or come back
    /// cover these first.
    pub short: i64,
    /// The time that the last stocktake was true at.
    pub counted_at: Option<Time>,
}

/// Whether stock and capacity leave any units. With `all_held`, some may come back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Availability {
    Available,
    AllHeld,
    SoldOut,
}

/// An item together with the sale that it is in, if any.
#[derive(Debug, Clone, Copy)]
pub struct Listing<'a> {
    pub item: &'a Item,
    pub sale: Option<&'a Sale>,
}

impl Listing<'_> {
    pub fn lane(&self) -> Lane {
        Lane::of(self.item.sale.as_deref().unwrap_or(&self.item.sku))
    }

    pub fn starts_at(&self) -> Option<Time> {
        self.sale.map(|sale| sale.starts_at).max(self.item.starts_at)
    }

    /// The sale's state, within the item's own window.
    pub fn state(&self, now: Time) -> SaleState {
        let Some((sale, starts_at)) = self.sale.zip(self.starts_at()) else {
            return SaleState::Open;
        };
        let ends_at = sale.ends_at.into_iter().chain(self.item.ends_at).min();
        SaleState::at(now, starts_at, ends_at, sale.paused)
    }

    /// The units that stock and capacity allow now.
    pub fn available(&self) -> i64 {
        self.item.available.min(self.sale.map_or(i64::MAX, Sale::remaining_capacity))
    }

    /// Whether nothing would be available even if every hold lapsed.
    pub fn is_sold_out(&self) -> bool {
        let full = |sale: &Sale| sale.capacity.is_some_and(|most| sale.sold >= most.get());
        self.item.unsold() <= 0 || self.sale.is_some_and(full)
    }

    pub fn availability(&self) -> Availability {
        match self.available() {
            1.. => Availability::Available,
            _ if self.is_sold_out() => Availability::SoldOut,
            _ => Availability::AllHeld,
        }
    }

    /// The units that could be ordered now: none unless the item is open.
    pub fn on_offer(&self, now: Time) -> i64 {
        if self.state(now) == SaleState::Open { self.available() } else { 0 }
    }

    pub(super) fn check_open(&self, now: Time) -> Result<(), Problem> {
        let problem = match self.state(now) {
            SaleState::Open => return Ok(()),
            SaleState::Paused => Code::SalePaused.because("The sale is paused."),
            SaleState::Ended => Code::SaleEnded.because("The sale has ended."),
            SaleState::Scheduled => {
                Code::SaleNotStarted.because("The sale has not started.").with(|details| {
                    details.starts_at = self.starts_at();
                    details.server_time = Some(now);
                })
            }
        };
        Err(problem.about(&self.item.sku))
    }

    /// `earlier` is what the order's earlier lines take of the sale's capacity.
    pub(super) fn check_stock(&self, quantity: i64, earlier: i64) -> Result<(), Problem> {
        let room = self.sale.map_or(i64::MAX, Sale::remaining_capacity) - earlier;
        let available = self.item.available.min(room);
        if quantity <= available {
            return Ok(());
        }
        let problem = match self.availability() {
            Availability::Available => {
                Code::InsufficientStock.because("Fewer units are available than were asked for.")
            }
            Availability::SoldOut => Code::SoldOut.because("No units are left."),
            Availability::AllHeld => {
                Code::AllHeld.because("Every unit left is held. Some may come back.")
            }
        };
        Err(problem.about(&self.item.sku).with(|details| details.available = Some(available)))
    }
}

impl Item {
    /// The units that exist and are not sold, held ones included. Below zero if more were sold.
    pub fn unsold(&self) -> i64 {
        self.available + self.held - self.short
    }

    /// Changes the units that exist unsold, are held and are sold. The other counts follow.
    pub(super) fn change_counts(&mut self, unsold: i64, held: i64, sold: i64) {
        let free = self.unsold() + unsold - (self.held + held);
        (self.available, self.short) = (free.max(0), (-free).max(0));
        self.held += held;
        self.sold += sold;
        self.total = self.available + self.held + self.sold;
    }

    /// The settings in which it differs from `other`.
    pub(super) fn differences(&self, other: &Item) -> Vec<&'static str> {
        let settings = [
            ("name", self.name != other.name),
            ("price", self.price != other.price),
            ("per_buyer_limit", self.per_buyer_limit != other.per_buyer_limit),
            ("sale", self.sale != other.sale),
            ("starts_at", self.starts_at != other.starts_at),
            ("ends_at", self.ends_at != other.ends_at),
        ];
        settings.into_iter().filter_map(|(field, differs)| differs.then_some(field)).collect()
    }

    /// Refuses times of its own that leave it no moment within those of its sale.
    pub(super) fn check_opens_in(&self, sale: &Sale) -> Result<(), Problem> {
        let problem = match (self.starts_at.zip(sale.ends_at), self.ends_at) {
            (Some((start, end)), _) if start >= end => Problem::invalid(
                "starts_at",
                format!("{} would start at {start}, but its sale ends at {end}", self.sku),
            ),
            (_, Some(end)) if end <= sale.starts_at => Problem::invalid(
                "ends_at",
                format!(
                    "{} would end at {end}, but its sale starts at {}",
                    self.sku, sale.starts_at
                ),
            ),
            _ => return Ok(()),
        };
        Err(problem.about(&self.sku))
    }

    pub(super) fn check_settings(&self) -> Result<(), Problem> {
        for (field, time) in [("starts_at", self.starts_at), ("ends_at", self.ends_at)] {
            if time.is_some() && self.sale.is_none() {
                return Err(Problem::invalid(field, "narrows a sale's times, so it needs a sale"));
            }
        }
        check_window(self.starts_at, self.ends_at)
    }
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object with a `sku`")]
pub struct NewItem {
    pub sku: Sku,
    pub name: Option<Label>,
    /// The units that it starts with: none if left out.
    pub quantity: Option<Count>,
    pub price: Option<Money>,
    pub per_buyer_limit: Option<Limit>,
    /// An item in no sale is always on sale.
    pub sale: Option<SaleId>,
    /// Opens later than its sale.
    pub starts_at: Option<Time>,
    /// Closes earlier than its sale.
    pub ends_at: Option<Time>,
}
strictly!(NewItem);

impl NewItem {
    /// The settings that it gives, for an item that exists.
    pub(super) fn to_patch(&self) -> ItemPatch {
        ItemPatch {
            name: self.name.clone().map(Some),
            price: self.price.map(Some),
            per_buyer_limit: self.per_buyer_limit.map(Some),
            sale: self.sale.clone().map(Some),
            starts_at: self.starts_at.map(Some),
            ends_at: self.ends_at.map(Some),
        }
    }

    pub(super) fn to_item(&self) -> Item {
        let units = self.quantity.map_or(0, Count::get);
        Item {
            sku: self.sku.clone(),
            name: self.name.clone(),
            price: self.price,
            per_buyer_limit: self.per_buyer_limit,
            sale: self.sale.clone(),
            starts_at: self.starts_at,
            ends_at: self.ends_at,
            total: units,
            available: units,
            held: 0,
            sold: 0,
            short: 0,
            counted_at: None,
        }
    }
}

/// Fields that are left out stay as they are; `null` clears one.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemPatch {
    #[serde(default, deserialize_with = "sent")]
    pub name: Option<Option<Label>>,
    #[serde(default, deserialize_with = "sent")]
    pub price: Option<Option<Money>>,
    #[serde(default, deserialize_with = "sent")]
    pub per_buyer_limit: Option<Option<Limit>>,
    /// Changing it also clears `starts_at` and `ends_at`, unless they are sent too.
    #[serde(default, deserialize_with = "sent")]
    pub sale: Option<Option<SaleId>>,
    #[serde(default, deserialize_with = "sent")]
    pub starts_at: Option<Option<Time>>,
    #[serde(default, deserialize_with = "sent")]
    pub ends_at: Option<Option<Time>>,
}

impl ItemPatch {
    pub(super) fn apply(&self, mut item: Item) -> Item {
        if self.sale.as_ref().is_some_and(|sale| *sale != item.sale) {
            (item.starts_at, item.ends_at) = (None, None);
        }
        patch(&mut item.name, &self.name);
        patch(&mut item.price, &self.price);
        patch(&mut item.per_buyer_limit, &self.per_buyer_limit);
        patch(&mut item.sale, &self.sale);
        patch(&mut item.starts_at, &self.starts_at);
        patch(&mut item.ends_at, &self.ends_at);
        item
    }
}

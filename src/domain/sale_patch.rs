//! Editing a sale.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Admission, Code, Count, HoldSeconds, Item, Label, Limit, Policy, Problem, Sale, SaleState,
    Time, patch, sale::check_window, sent,
};

/// Fields that are left out stay as they are; `null` clears one.
#[derive(Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SalePatch {
    #[serde(default, deserialize_with = "sent")]
    pub name: Option<Option<Label>>,
    #[serde(default, deserialize_with = "sent")]
    #[schema(nullable = false)]
    pub starts_at: Option<Time>,
    #[serde(default, deserialize_with = "sent")]
    pub ends_at: Option<Option<Time>>,
    #[serde(default, deserialize_with = "sent")]
    #[schema(nullable = false)]
    pub paused: Option<bool>,
    #[serde(default, deserialize_with = "sent")]
    pub per_buyer_limit: Option<Option<Limit>>,
    #[serde(default, deserialize_with = "sent")]
    pub capacity: Option<Option<Count>>,
    #[serde(default, deserialize_with = "sent")]
    pub hold_seconds: Option<Option<HoldSeconds>>,
    #[serde(default, deserialize_with = "sent")]
    #[schema(nullable = false)]
    pub public: Option<bool>,
    #[serde(default, deserialize_with = "sent")]
    #[schema(nullable = false)]
    pub admission: Option<Admission>,
}

impl SalePatch {
    /// `items` are those of the sale that have times of their own.
    pub fn apply(
        &self,
        before: &Sale,
        items: &[Item],
        policy: &Policy,
        now: Time,
    ) -> Result<Sale, Problem> {
        policy.check_hold(self.hold_seconds.flatten())?;
        let mut sale = before.clone();
        patch(&mut sale.name, &self.name);
        patch(&mut sale.starts_at, &self.starts_at);
        patch(&mut sale.ends_at, &self.ends_at);
        patch(&mut sale.paused, &self.paused);
        patch(&mut sale.per_buyer_limit, &self.per_buyer_limit);
        patch(&mut sale.capacity, &self.capacity);
        patch(&mut sale.hold_seconds, &self.hold_seconds);
        patch(&mut sale.public, &self.public);
        patch(&mut sale.admission, &self.admission);

        let has_ended = sale.state(now) == SaleState::Ended;
        let resume = Self { paused: Some(false), ..Self::default() };
        if has_ended && (before.paused && !sale.paused || *self == resume) {
            let detail = "The sale has ended, so it cannot be resumed. Give it a later end first.";
            return Err(Code::SaleEnded.because(detail));
        }
        let is_called_off = has_ended && now < sale.starts_at && sale.starts_at == before.starts_at;
        if (sale.starts_at, sale.ends_at) != (before.starts_at, before.ends_at) && !is_called_off {
            check_window(Some(sale.starts_at), sale.ends_at)?;
            let field = if sale.starts_at == before.starts_at { "ends_at" } else { "starts_at" };
            let could_open = |item: &&Item| !has_ended && item.check_opens_in(before).is_ok();
            for item in items.iter().filter(could_open) {
                let name_field =
                    |problem: Problem| problem.with(|it| it.field = Some(field.into()));
                item.check_opens_in(&sale).map_err(name_field)?;
            }
        }
        Ok(sale)
    }
}

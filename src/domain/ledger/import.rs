//! Creating and updating many items at once.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Ledger, Needs, Spellings};
use crate::domain::{
    Adjustment, Count, Key, Label, NewItem, Problem, Restocking, Sku, Time, at_most, strictly,
};

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// An item that exists keeps the settings that its entry leaves out.
    #[schema(max_items = 200_000)]
    #[serde(deserialize_with = "at_most::<{ Import::MAX_ITEMS }, _, _>")]
    pub items: Vec<NewItem>,
    #[serde(default)]
    pub counts: CountRule,
    /// With `set`: when the counts were true. Now, if absent.
    pub as_of: Option<Time>,
    /// Reports what would happen, and stores nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// Shown with each restock in the items' history.
    pub reason: Option<Label>,
}

/// What a `quantity` does to an item that exists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "snake_case")]
pub enum CountRule {
    /// Nothing, so that a file run again cannot bring sold units back.
    #[default]
    Keep,
    /// It is added to the units available.
    Add,
    /// It is the units that were not yet sold at `as_of`, held ones included, as in `set_unsold`.
    Set,
}
strictly!(CountRule, Serialize);

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct ImportReport {
    /// False for a dry run, or if there is any problem: then nothing was stored.
    pub applied: bool,
    /// An earlier request with this key applied it, and this one did nothing.
    pub replayed: bool,
    pub summary: ImportSummary,
    /// The entries that change something, or whose count was kept. Empty if `replayed`.
    pub changes: Vec<ImportChange>,
    pub problems: Vec<ImportProblem>,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ImportSummary {
    pub created: u32,
    pub updated: u32,
    pub unchanged: u32,
    /// Entries whose `quantity` is not what the item has unsold, and was not applied.
    pub counts_kept: u32,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ImportChange {
    /// The entry's place in `items`, from 0.
    pub index: usize,
    pub sku: Sku,
    /// Null for a new item.
    pub available_before: Option<i64>,
    pub available_after: i64,
    /// The units that are then promised but do not exist.
    pub short: i64,
    /// The fields that change, such as `price`. Empty for a new item.
    pub settings_changed: Vec<&'static str>,
    pub count_kept: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ImportProblem {
    pub index: usize,
    pub problem: Problem,
}

impl Import {
    pub const MAX_ITEMS: usize = 200_000;

    pub fn needs(&self) -> Needs {
        let sales: HashSet<_> = self.items.iter().flat_map(|item| &item.sale).collect();
        let counted = self.items.iter().filter(|item| item.quantity.is_some());
        let (counted_skus, counted_at) =
            counted.filter_map(|item| Some((item.sku.clone(), self.as_of?))).unzip();
        Needs {
            skus: self.items.iter().map(|item| item.sku.clone()).collect(),
            sales: sales.into_iter().cloned().collect(),
            counted_skus,
            counted_at,
            ..Needs::default()
        }
    }
}

impl Ledger {
    /// `restock_key` must be new. If the report has a problem, the caller must discard the ledger's
    /// changes.
    pub fn import(
        &mut self,
        import: &Import,
        mut spellings: Spellings,
        restock_key: &Key,
    ) -> Result<ImportReport, Problem> {
        if import.as_of.is_some() && import.counts != CountRule::Set {
            return Err(Problem::invalid("as_of", "needs `counts` to be `set`"));
        }
        import.as_of.map_or(Ok(()), |as_of| self.check_not_future(as_of))?;
        let mut report = ImportReport::default();
        for (index, entry) in import.items.iter().enumerate() {
            let claimed = spellings.claim(&entry.sku);
            match claimed.and_then(|()| self.import_entry(import, index, restock_key)) {
                Ok((change, is_restocked)) => report.add(change, is_restocked),
                Err(problem) => report.problems.push(ImportProblem { index, problem }),
            }
        }
        Ok(report)
    }

    /// Also says whether the units that exist have changed.
    fn import_entry(
        &mut self,
        import: &Import,
        index: usize,
        key: &Key,
    ) -> Result<(ImportChange, bool), Problem> {
        let entry = &import.items[index];
        let (sku, before) = (&entry.sku, self.items.get(&entry.sku).cloned());
        let mut settings_changed = Vec::new();
        if let Some(before) = &before {
            settings_changed = before.differences(&self.edit_item(sku, &entry.to_patch())?);
            entry.quantity.map_or(Ok(()), |listed| self.import_count(import, sku, listed, key))?;
        } else {
            let is_count = import.counts == CountRule::Set && entry.quantity.is_some();
            self.create_counted_item(entry, is_count.then(|| import.as_of.unwrap_or(self.now)))?;
        }
        let after = self.item(sku)?;
        let differs = |listed: Count| listed.get() != after.unsold().max(0);
        let change = ImportChange {
            index,
            sku: sku.clone(),
            available_before: before.as_ref().map(|item| item.available),
            available_after: after.available,
            short: after.short,
            settings_changed,
            count_kept: import.counts == CountRule::Keep && entry.quantity.is_some_and(differs),
        };
        Ok((change, before.is_none_or(|before| before.unsold() != after.unsold())))
    }

    /// A count that changes nothing leaves no restock, since a nightly file is mostly those.
    fn import_count(
        &mut self,
        import: &Import,
        sku: &Sku,
        listed: Count,
        key: &Key,
    ) -> Result<(), Problem> {
        let adjustment = match import.counts {
            CountRule::Keep => return Ok(()),
            CountRule::Add => Adjustment::Add(listed.into()),
            CountRule::Set => Adjustment::Count { unsold: listed, as_of: import.as_of },
        };
        let quantity = self.quantity_of(sku, adjustment)?;
        if quantity != 0 {
            let (key, reason) = (key.clone(), import.reason.clone());
            self.record_restock(
                &Restocking { sku: sku.clone(), key, adjustment, reason },
                quantity,
            );
        } else if import.counts == CountRule::Set {
            self.note_count(sku, import.as_of);
        }
        Ok(())
    }
}

impl ImportReport {
    fn add(&mut self, change: ImportChange, is_restocked: bool) {
        let changed = is_restocked || !change.settings_changed.is_empty();
        *match change.available_before {
            None => &mut self.summary.created,
            Some(_) if changed => &mut self.summary.updated,
            Some(_) => &mut self.summary.unchanged,
        } += 1;
        self.summary.counts_kept += u32::from(change.count_kept);
        if changed || change.count_kept {
            self.changes.push(change);
        }
    }
}

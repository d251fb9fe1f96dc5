//! What Stockade should do, as plainly as it can be said. It shares no code with the rules, and
//! keeps no counts: each is summed from the orders whenever it is wanted.

use std::collections::BTreeMap;

use super::{
    DEFAULT_HOLD, MAX_HOLD,
    steps::{Cart, Change, Name, Refund, Restock, SALES, SKUS, Step, money},
};
use crate::harness::{Value, json};

/// Every item starts in the first sale with this many units, and every sale is open.
pub const FIRST_STOCK: i64 = 6;

#[derive(Debug, Clone, Copy, Default)]
pub struct Item {
    pub sale: Option<Name>,
    pub price: Option<i64>,
    pub limit: Option<i64>,
    pub starts: Option<i64>,
    pub ends: Option<i64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Sale {
    pub starts: i64,
    pub ends: Option<i64>,
    pub paused: bool,
    pub limit: Option<i64>,
    pub capacity: Option<i64>,
    pub hold: Option<i64>,
    pub queued: bool,
}

pub struct Order {
    pub cart: Cart,
    pub sale: Option<Name>,
    pub total: Option<i64>,
    /// Each reference, and why it bought nothing.
    pub payments: Vec<(String, Option<Name>)>,
    pub events: Vec<Name>,
    status: Name,
    lines: Vec<Line>,
    created: i64,
    expires: i64,
    /// Someone asked to cancel it while it was held or expired.
    cancelled: bool,
    /// For each key, the refund as it was asked for, and with its lines spelled out.
    refunds: BTreeMap<String, [Refund; 2]>,
}

#[derive(Default)]
struct Line {
    sku: Name,
    quantity: i64,
    refunded: i64,
    restocked: i64,
}

#[derive(Default)]
pub struct Units {
    pub held: i64,
    pub sold: i64,
}

#[derive(Default)]
struct Stock {
    /// Each change in the units that exist, sold ones included. The first made the item.
    changes: Vec<i64>,
    /// Units added, less those withdrawn. A count's correction is neither.
    delivered: i64,
    /// When the clock left each time, how many units had been delivered and not sold.
    kept_at: BTreeMap<i64, i64>,
    counted_at: Option<i64>,
}

pub struct Model {
    pub now: i64,
    pub orders: Vec<Order>,
    pub restocks: BTreeMap<(Name, String), Restock>,
    stock: BTreeMap<Name, Stock>,
    grace: i64,
    items: BTreeMap<Name, Item>,
    sales: BTreeMap<Name, Sale>,
}

type Verdict = Result<String, Name>;

fn require(condition: bool, otherwise: Name) -> Result<(), Name> {
    condition.then_some(()).ok_or(otherwise)
}

impl Model {
    pub fn new(grace: i64) -> Self {
        Self {
            now: 0,
            orders: Vec::new(),
            stock: SKUS
                .map(|sku| (sku, Stock { changes: vec![FIRST_STOCK], ..Stock::default() }))
                .into(),
            grace,
            items: SKUS.map(|sku| (sku, Item { sale: Some(SALES[0]), ..Item::default() })).into(),
            sales: SALES.map(|id| (id, Sale::default())).into(),
            restocks: BTreeMap::new(),
        }
    }

    pub fn apply(&mut self, step: &Step) -> String {
        let verdict = match step {
            Step::Place(cart) => self.place(cart),
            Step::Change(order, change) => self.change(*order, change),
            Step::Restock(sku, key, asked) => self.restock(sku, key, *asked),
            Step::EditItem(sku, item) => self.edit_item(sku, *item),
            Step::EditSale(id, sale) => self.edit_sale(id, *sale),
            Step::Jump(seconds) => self.jump(*seconds),
        };
        verdict.unwrap_or_else(Into::into)
    }

    fn edit_item(&mut self, sku: Name, item: Item) -> Verdict {
        require(can_open(item, self.sale(item.sale)), "invalid_request")?;
        self.items.insert(sku, item);
        Ok("done".into())
    }

    fn edit_sale(&mut self, id: Name, sale: Sale) -> Verdict {
        let mut its_items = self.items.values().filter(|item| item.sale == Some(id));
        require(its_items.all(|item| can_open(*item, sale)), "invalid_request")?;
        self.sales.insert(id, sale);
        Ok("done".into())
    }

    fn jump(&mut self, seconds: i64) -> Verdict {
        for sku in SKUS {
            let kept = self.kept(sku);
            self.stock.get_mut(sku).unwrap().kept_at.insert(self.now, kept);
        }
        self.now += seconds;
        Ok("done".into())
    }

    pub fn units(&self, counts: impl Fn(&Order, Name) -> bool) -> Units {
        let mut units = Units::default();
        for order in &self.orders {
            for line in order.lines.iter().filter(|line| counts(order, line.sku)) {
                match order.status {
                    "held" => units.held += line.quantity,
                    "confirmed" | "refunded" => units.sold += line.quantity - line.restocked,
                    _ => {}
                }
            }
        }
        units
    }

    fn units_of(&self, sku: Name) -> Units {
        self.units(|_, other| other == sku)
    }

    /// The units that exist and are not sold.
    fn unsold(&self, sku: Name) -> i64 {
        self.stock[sku].changes.iter().sum::<i64>() - self.units_of(sku).sold
    }

    fn kept(&self, sku: Name) -> i64 {
        self.stock[sku].delivered - self.units_of(sku).sold
    }

    pub fn available(&self, sku: Name) -> i64 {
        (self.unsold(sku) - self.units_of(sku).held).max(0)
    }

    fn short(&self, sku: Name) -> i64 {
        (self.units_of(sku).held - self.unsold(sku)).max(0)
    }

    pub fn total(&self, sku: Name) -> i64 {
        let Units { held, sold } = self.units_of(sku);
        self.available(sku) + held + sold
    }

    /// The `quantity` of each `item.restocked` event.
    pub fn restock_events(&self, sku: Name) -> &[i64] {
        &self.stock[sku].changes
    }

    fn place(&mut self, cart: &Cart) -> Verdict {
        let same_key =
            |order: &&Order| (order.cart.buyer, &order.cart.key) == (cart.buyer, &cart.key);
        if let Some(order) = self.orders.iter().find(same_key) {
            let asked = |cart| {
                summed(cart)
                    .iter()
                    .map(|line| (line.sku, line.quantity))
                    .collect::<BTreeMap<_, _>>()
            };
            let paid = |cart: &Cart| (cart.confirm, cart.reference.clone());
            let same = asked(cart) == asked(&order.cart) && paid(cart) == paid(&order.cart);
            require(same, "idempotency_key_reused")?;
            self.check_token(cart, order.sale, &order.lines)?;
            return Ok(format!("{} replayed", order.status));
        }
        let lines = summed(cart);
        require(cart.hold <= Some(MAX_HOLD), "invalid_request")?;
        require(lines.iter().all(|line| self.items.contains_key(line.sku)), "unknown_sku")?;
        let sale = self.items[lines[0].sku].sale;
        require(lines.iter().all(|line| self.items[line.sku].sale == sale), "invalid_request")?;
        self.check_token(cart, sale, &lines)?;
        lines.iter().try_for_each(|line| self.check_open(line.sku))?;
        self.check_pass(cart, sale)?;
        self.check_limits(cart.buyer, sale, &lines)?;
        self.check_stock(sale, &lines)?;
        cart.reference.iter().try_for_each(|reference| self.check_unused(reference))?;

        let hold = cart.hold.or(self.sale(sale).hold).unwrap_or(DEFAULT_HOLD);
        let (status, event) =
            if cart.confirm { ("confirmed", "order.confirmed") } else { ("held", "order.held") };
        self.orders.push(Order {
            cart: cart.clone(),
            sale,
            total: lines.iter().map(|line| Some(self.items[line.sku].price? * line.quantity)).sum(),
            payments: cart.reference.iter().map(|reference| (reference.clone(), None)).collect(),
            events: vec![event],
            status,
            lines,
            created: self.now,
            expires: self.now + hold,
            cancelled: false,
            refunds: BTreeMap::new(),
        });
        Ok(status.into())
    }

    /// Being in no sale is like being in one that is always open and limits nothing.
    fn sale(&self, id: Option<Name>) -> Sale {
        id.map(|id| self.sales[id]).unwrap_or_default()
    }

    fn check_token(&self, cart: &Cart, sale: Option<Name>, lines: &[Line]) -> Result<(), Name> {
        let is_limited = |line: &Line| {
            let item = self.items[line.sku];
            item.sale.is_some() && (item.limit.is_some() || self.sale(item.sale).limit.is_some())
        };
        require(!cart.from_buyer || (sale.is_some() && lines.iter().all(is_limited)), "forbidden")
    }

    fn check_pass(&self, cart: &Cart, sale: Option<Name>) -> Result<(), Name> {
        let spent_it = |order: &Order| {
            (order.cart.buyer, order.cart.pass, order.sale) == (cart.buyer, cart.pass, sale)
                && matches!(order.status, "cancelled" | "expired")
        };
        let admitted = cart.pass.map(|pass| pass.0) == sale && !self.orders.iter().any(spent_it);
        require(admitted || !self.sale(sale).queued, "not_admitted")
    }

    fn check_open(&self, sku: Name) -> Result<(), Name> {
        let item = self.items[sku];
        let sale = self.sale(item.sale);
        require([sale.ends, item.ends].iter().flatten().all(|&end| self.now < end), "sale_ended")?;
        require(!sale.paused, "sale_paused")?;
        require(self.now >= sale.starts && Some(self.now) >= item.starts, "sale_not_started")
    }

    fn check_limits(&self, buyer: Name, sale: Option<Name>, lines: &[Line]) -> Result<(), Name> {
        let within = |limit: Option<i64>, only: Option<Name>| {
            let counts = |sku| only.is_none_or(|only| only == sku);
            let has = self
                .units(|order, sku| (order.cart.buyer, order.sale) == (buyer, sale) && counts(sku));
            let asks: i64 =
                lines.iter().filter(|line| counts(line.sku)).map(|line| line.quantity).sum();
            limit.is_none_or(|limit| has.held + has.sold + asks <= limit)
        };
        let each_item = lines.iter().all(|line| within(self.items[line.sku].limit, Some(line.sku)));
        require(each_item && within(self.sale(sale).limit, None), "buyer_limit_reached")
    }

    fn check_stock(&self, sale: Option<Name>, lines: &[Line]) -> Result<(), Name> {
        let capacity = self.sale(sale).capacity.unwrap_or(i64::MAX);
        let taken = self.units(|order, _| order.sale == sale);
        let (room, mut asked) = (capacity - taken.held - taken.sold, 0);
        for line in lines {
            asked += line.quantity;
            let available = self.available(line.sku);
            if line.quantity > available || asked > room {
                require(self.unsold(line.sku) > 0 && taken.sold < capacity, "sold_out")?;
                require(available > 0 && room > 0, "all_held")?;
                return Err("insufficient_stock");
            }
        }
        Ok(())
    }

    fn check_unused(&self, reference: &str) -> Result<(), Name> {
        let mut payments = self.orders.iter().flat_map(|order| &order.payments);
        require(payments.all(|(used, _)| used != reference), "payment_reference_used")
    }

    fn change(&mut self, number: usize, change: &Change) -> Verdict {
        let (now, order) = (self.now, &mut self.orders[number]);
        if matches!(change, Change::Sweep | Change::Extend(_))
            && order.status == "held"
            && now >= order.expires
        {
            order.turn("expired", "order.expired");
        }
        order.cancelled |= matches!((change, order.status), (Change::Cancel, "held" | "expired"));
        match (change, order.status) {
            (Change::Pay { reference, amount }, _) => return self.pay(number, reference, *amount),
            (Change::Refund(key, refund), _) => return order.refund(key, refund),
            (Change::Cancel, "held") => order.turn("cancelled", "order.cancelled"),
            (Change::Extend(seconds), "held") => {
                order.expires = (now + seconds).clamp(order.expires, order.created + MAX_HOLD);
            }
            (Change::Sweep, _) | (Change::Cancel, "cancelled" | "expired") => {}
            _ => return Err("invalid_transition"),
        }
        Ok(order.status.into())
    }

    fn pay(&mut self, number: usize, reference: &str, amount: Option<i64>) -> Verdict {
        let order = &self.orders[number];
        match order.payments.iter().find(|(earlier, _)| earlier == reference) {
            Some((_, Some(reason))) => return Ok(format!("refund_due {reason}")),
            Some((_, None)) => return Ok(format!("{} replayed", order.status)),
            None => self.check_unused(reference)?,
        }
        require(amount.is_none() || amount == order.total, "amount_mismatch")?;
        let reason = match order.status {
            _ if order.cancelled => Some("cancelled"),
            "held" => {
                let is_missing = |line: &Line| line.quantity > self.unsold(line.sku);
                order.lines.iter().any(is_missing).then_some("no_stock")
            }
            "expired" => self.check_late(order).err(),
            _ => Some("already_paid"),
        };
        let order = &mut self.orders[number];
        order.payments.push((reference.into(), reason));
        match reason {
            None => order.turn("confirmed", "order.confirmed"),
            Some(_) => order.events.push("payment.refund_due"),
        }
        Ok(reason.map_or("confirmed".into(), |reason| format!("refund_due {reason}")))
    }

    fn check_late(&self, order: &Order) -> Result<(), Name> {
        require(self.now <= order.expires + self.grace, "too_late")?;
        let stayed = |line: &Line| self.items[line.sku].sale == order.sale;
        require(order.lines.iter().all(stayed), "sale_changed")?;
        self.check_limits(order.cart.buyer, order.sale, &order.lines)?;
        self.check_stock(order.sale, &order.lines).or(Err("no_stock"))
    }

    fn restock(&mut self, sku: Name, key: &str, asked: Restock) -> Verdict {
        if let Some(earlier) = self.restocks.get(&(sku, key.into())) {
            return require(*earlier == asked, "idempotency_key_reused")
                .map(|()| "replayed".into());
        }
        let (change, counted_at) = match asked {
            Restock::Add(quantity) => {
                require(self.available(sku) + quantity >= 0, "insufficient_stock")?;
                (quantity, None)
            }
            Restock::Set { to, available, total } => {
                let expected = (available, total, 0);
                let found = (self.available(sku), self.total(sku), self.short(sku));
                require(expected == found, "stale_count")?;
                (to - available, Some(self.now))
            }
            Restock::Count { unsold, as_of: None } => (unsold - self.unsold(sku), Some(self.now)),
            Restock::Count { unsold, as_of: Some(as_of) } => {
                require(as_of <= self.now, "invalid_request")?;
                require(Some(as_of) >= self.stock[sku].counted_at, "stale_count")?;
                let then = self.stock[sku].kept_at.range(..as_of).last().map_or(0, |kept| *kept.1);
                (unsold + self.kept(sku) - then - self.unsold(sku), Some(as_of))
            }
        };
        let stock = self.stock.get_mut(sku).unwrap();
        stock.changes.push(change);
        match counted_at {
            Some(_) => stock.counted_at = counted_at,
            None => stock.delivered += change,
        }
        self.restocks.insert((sku, key.into()), asked);
        Ok("done".into())
    }

    /// The counts of every item and sale, in the order of their names.
    pub fn counts(&self) -> Value {
        let items = self.stock.iter().map(|(&sku, stock)| {
            let Units { held, sold } = self.units_of(sku);
            let free = stock.changes.iter().sum::<i64>() - held - sold;
            let (available, short) = (free.max(0), (-free).max(0));
            json!({
                "total": available + held + sold, "available": available, "held": held,
                "sold": sold, "short": short,
            })
        });
        let sales = self.sales.keys().map(|&id| {
            let Units { held, sold } = self.units(|order, _| order.sale == Some(id));
            json!({"held": held, "sold": sold})
        });
        items.chain(sales).collect()
    }
}

/// Whether the item's own times leave it a moment within the sale's.
fn can_open(item: Item, sale: Sale) -> bool {
    item.starts.zip(sale.ends).is_none_or(|(starts, ends)| starts < ends)
        && item.ends.is_none_or(|ends| ends > sale.starts)
}

fn summed(cart: &Cart) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for &(sku, quantity) in &cart.lines {
        match lines.iter_mut().find(|line| line.sku == sku) {
            Some(line) => line.quantity += quantity,
            None => lines.push(Line { sku, quantity, ..Line::default() }),
        }
    }
    lines
}

impl Order {
    fn turn(&mut self, status: Name, event: Name) {
        self.status = status;
        self.events.push(event);
    }

    fn refund(&mut self, key: &str, asked: &Refund) -> Verdict {
        if let Some(earlier) = self.refunds.get(key) {
            require(earlier.contains(asked), "idempotency_key_reused")?;
            return Ok(format!("{} replayed", self.status));
        }
        let units = |line: &Line| match &asked.lines {
            Some(lines) => lines.iter().filter(|(sku, _)| *sku == line.sku).map(|(_, n)| n).sum(),
            None => line.quantity - line.refunded,
        };
        let lines = self.lines.iter().map(|line| (line.sku, units(line))).filter(|line| line.1 > 0);
        let spelled_out = Refund { lines: Some(lines.collect()), ..asked.clone() };
        let is_the_same = |earlier: &Refund| {
            (earlier.reference.is_some() && earlier.reference == asked.reference)
                && [&asked.lines, &spelled_out.lines].contains(&&earlier.lines)
        };
        require(!self.refunds.values().flatten().any(is_the_same), "already_exists")?;
        let enough = self.lines.iter().all(|line| line.refunded + units(line) <= line.quantity);
        require(self.status == "confirmed" && enough, "invalid_transition")?;
        for line in &mut self.lines {
            line.restocked += if asked.restock { units(line) } else { 0 };
            line.refunded += units(line);
        }
        let whole = self.lines.iter().all(|line| line.refunded == line.quantity);
        self.turn(if whole { "refunded" } else { "confirmed" }, "order.refunded");
        self.refunds.insert(key.into(), [asked.clone(), spelled_out]);
        Ok(self.status.into())
    }

    /// The fields of the API's order that the model knows.
    pub fn json(&self) -> Value {
        let line = |line: &Line| json!({"sku": line.sku, "quantity": line.quantity, "refunded": line.refunded});
        let payment = |(reference, reason): &_| json!({"reference": reference, "reason": reason});
        json!({
            "buyer": self.cart.buyer, "sale": self.sale, "status": self.status,
            "total": money(self.total),
            "lines": self.lines.iter().map(line).collect::<Value>(),
            "payments": self.payments.iter().map(payment).collect::<Value>(),
            "refunds": vec![json!({}); self.refunds.len()],
        })
    }
}

//! Orders and items as rows of CSV that are safe to open in a spreadsheet.

use std::{
    borrow::Cow,
    fmt::{Display, Write as _},
    io::{self, Write},
};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    cli::{client::Page, inert::inert},
    stock_file::{MajorUnits, guard, unambiguous_price},
};

#[derive(Clone, Copy)]
pub enum Subject {
    Orders,
    Items,
}

impl Subject {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Orders => "order",
            Self::Items => "item",
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Orders => "/v1/orders",
            Self::Items => "/v1/items",
        }
    }

    fn header(self) -> &'static str {
        match self {
            Self::Orders => {
                "order_id,created_at,status,buyer,sale,sku,quantity,refunded,unit_price,line_total,\
                 refunded_total,currency,confirmed_at,payment_reference,metadata"
            }
            Self::Items => {
                "sku,name,quantity,price,currency,per_buyer_limit,sale,starts_at,ends_at,held,sold,\
                 total"
            }
        }
    }
}

#[derive(Deserialize)]
struct Order<'a> {
    id: &'a str,
    created_at: &'a str,
    status: &'a str,
    #[serde(borrow)]
    buyer: Cow<'a, str>,
    sale: Option<String>,
    lines: Vec<Line<'a>>,
    confirmed_at: Option<&'a str>,
    payments: Vec<Payment<'a>>,
    metadata: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    sku: Cow<'a, str>,
    quantity: i64,
    refunded: i64,
    unit_price: Option<Price<'a>>,
}

#[derive(Deserialize)]
struct Payment<'a> {
    #[serde(borrow)]
    reference: Cow<'a, str>,
    /// Why it bought nothing, if it did not.
    reason: Option<&'a str>,
}

#[derive(Deserialize)]
struct Item<'a> {
    sku: String,
    name: Option<String>,
    available: i64,
    #[serde(borrow)]
    price: Option<Price<'a>>,
    per_buyer_limit: Option<i64>,
    sale: Option<String>,
    starts_at: Option<&'a str>,
    ends_at: Option<&'a str>,
    held: i64,
    sold: i64,
    total: i64,
}

/// Not the domain's `Money`, whose currency must be one that is still in use.
#[derive(Clone, Copy, Deserialize)]
struct Price<'a> {
    amount: i64,
    currency: &'a str,
}

impl Price<'_> {
    fn times(self, units: i64) -> MajorUnits {
        MajorUnits::new(self.amount.saturating_mul(units), self.currency)
    }
}

pub struct Sheet<W: Write> {
    subject: Subject,
    csv: csv::Writer<W>,
    row: csv::ByteRecord,
    scratch: String,
    on_terminal: bool,
}

impl<W: Write> Sheet<W> {
    pub fn new(subject: Subject, sink: W, on_terminal: bool) -> io::Result<Self> {
        let (csv, row) = (csv::Writer::from_writer(sink), subject.header().split(',').collect());
        let mut sheet = Self { subject, csv, row, scratch: String::new(), on_terminal };
        sheet.end_row()?;
        Ok(sheet)
    }

    pub fn add_page(&mut self, page: &[u8]) -> io::Result<()> {
        let page = str::from_utf8(page).map_err(io::Error::other)?;
        match self.subject {
            Subject::Orders => {
                let orders: Page<Order> = serde_json::from_str(page)?;
                orders.data.iter().try_for_each(|order| self.add_order(order))
            }
            Subject::Items => {
                let items: Page<Item> = serde_json::from_str(page)?;
                items.data.iter().try_for_each(|item| self.add_item(item))
            }
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }

    fn add_order(&mut self, order: &Order) -> io::Result<()> {
        let payment = order.payments.iter().find(|payment| payment.reason.is_none());
        for Line { sku, quantity, refunded, unit_price } in &order.lines {
            self.plain(Some(order.id)).plain(Some(order.created_at)).plain(Some(order.status));
            self.text(Some(&order.buyer)).text(order.sale.as_deref()).text(Some(sku));
            self.plain(Some(quantity)).plain(Some(refunded));
            for units in [1, *quantity, *refunded] {
                self.plain(unit_price.map(|price| price.times(units)));
            }
            self.plain(unit_price.map(|price| price.currency)).plain(order.confirmed_at);
            self.text(payment.map(|payment| &*payment.reference));
            self.text(order.metadata.map(RawValue::get)).end_row()?;
        }
        Ok(())
    }

    fn add_item(&mut self, item: &Item) -> io::Result<()> {
        self.text(Some(&item.sku)).text(item.name.as_deref()).plain(Some(item.available));
        self.plain(item.price.map(|price| unambiguous_price(price.times(1))));
        self.plain(item.price.map(|price| price.currency)).plain(item.per_buyer_limit);
        self.text(item.sale.as_deref()).plain(item.starts_at).plain(item.ends_at);
        self.plain(Some(item.held)).plain(Some(item.sold)).plain(Some(item.total)).end_row()
    }

    /// A cell that a user wrote.
    fn text(&mut self, text: Option<&str>) -> &mut Self {
        let cell = guard(text.unwrap_or_default());
        let cell = if self.on_terminal { inert(&cell) } else { Cow::Borrowed(&*cell) };
        self.row.push_field(cell.as_bytes());
        self
    }

    /// A cell that Stockade made.
    fn plain(&mut self, value: Option<impl Display>) -> &mut Self {
        self.scratch.clear();
        if let Some(value) = value {
            write!(self.scratch, "{value}").ok();
        }
        self.row.push_field(self.scratch.as_bytes());
        self
    }

    fn end_row(&mut self) -> io::Result<()> {
        // The conversion that `?` would use hides the error's kind, and so a closed pipe.
        self.csv.write_byte_record(&self.row).map_err(|error| match error.kind() {
            csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
            _ => error.into(),
        })?;
        self.row.clear();
        Ok(())
    }
}

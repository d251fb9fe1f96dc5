//! Orders and items as rows of CSV that are safe to open in a spreadsheet.

use std::fmt::{Display, Write as _};

use crate::{
    domain::{Item, Money, Order},
    stock_file::{MajorUnits, guard, unambiguous_price},
};

/// Something that can be exported. Its first column is its cursor in a list: an order's id, or an
/// item's SKU. So a download that broke off can go on from its last whole entry.
pub trait Exported {
    const HEADER: &str;

    fn write(&self, sheet: &mut Sheet);
}

impl Exported for Order {
    const HEADER: &str = "order_id,created_at,status,buyer,sale,sku,quantity,refunded,unit_price,\
        line_total,refunded_total,currency,confirmed_at,payment_reference,metadata\n";

    /// A row for each line.
    fn write(&self, sheet: &mut Sheet) {
        let payment = self.payments.iter().find(|payment| payment.refund_reason.is_none());
        for line in &self.lines {
            let (quantity, price) = (line.quantity.get(), line.unit_price.as_ref());
            sheet.plain(Some(self.id)).plain(Some(self.created_at)).plain(Some(self.status));
            sheet.text(Some(&self.buyer)).text(self.sale.as_deref()).text(Some(&line.sku));
            sheet.plain(Some(quantity)).plain(Some(line.refunded));
            for units in [1, quantity, line.refunded] {
                sheet.plain(price.map(|price| cost(price, units)));
            }
            sheet.plain(price.map(|price| price.currency.code())).plain(self.confirmed_at);
            sheet.text(payment.map(|payment| &*payment.reference));
            sheet.text(self.metadata.as_ref().map(|metadata| metadata.json().get())).end_row();
        }
    }
}

impl Exported for Item {
    const HEADER: &str = "sku,name,quantity,price,currency,per_buyer_limit,sale,starts_at,ends_at,held,sold,total,short\n";

    fn write(&self, sheet: &mut Sheet) {
        let price = self.price.as_ref();
        sheet.text(Some(&self.sku)).text(self.name.as_deref()).plain(Some(self.available));
        sheet.plain(price.map(|price| unambiguous_price(cost(price, 1))));
        sheet.plain(price.map(|price| price.currency.code()));
        sheet.plain(self.per_buyer_limit.map(|limit| limit.get()));
        sheet.text(self.sale.as_deref()).plain(self.starts_at).plain(self.ends_at);
        for count in [self.held, self.sold, self.total, self.short] {
            sheet.plain(Some(count));
        }
        sheet.end_row();
    }
}

fn cost(price: &Money, units: i64) -> MajorUnits {
    MajorUnits::new(price.amount.get().saturating_mul(units), price.currency.code())
}

/// Some rows, in memory.
pub struct Sheet {
    csv: csv::Writer<Vec<u8>>,
    scratch: String,
}

const IN_MEMORY: &str = "writing to memory cannot fail, and every row has as many cells";

impl Sheet {
    /// The rows of as many entries as it takes to fill `bytes`, or of all that are left.
    pub fn fill<T: Exported>(entries: &mut impl Iterator<Item = T>, bytes: usize) -> Vec<u8> {
        let mut sheet = Self { csv: csv::Writer::from_writer(Vec::new()), scratch: String::new() };
        while sheet.csv.get_ref().len() < bytes
            && let Some(entry) = entries.next()
        {
            entry.write(&mut sheet);
        }
        sheet.csv.into_inner().expect(IN_MEMORY)
    }

    /// A cell that a user wrote.
    fn text(&mut self, text: Option<&str>) -> &mut Self {
        self.csv.write_field(&*guard(text.unwrap_or_default())).expect(IN_MEMORY);
        self
    }

    /// A cell that Stockade made.
    fn plain(&mut self, value: Option<impl Display>) -> &mut Self {
        self.scratch.clear();
        if let Some(value) = value {
            write!(self.scratch, "{value}").expect(IN_MEMORY);
        }
        self.csv.write_field(&self.scratch).expect(IN_MEMORY);
        self
    }

    fn end_row(&mut self) {
        self.csv.write_record(None::<&[u8]>).expect(IN_MEMORY);
    }
}

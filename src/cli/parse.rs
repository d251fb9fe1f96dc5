//! Values of options, checked by the domain's types before anything is sent.

use jiff::{SignedDuration, Timestamp};

use crate::domain::{HoldSeconds, Time, Units};

pub fn number<T: TryFrom<i64, Error = String>>(text: &str) -> Result<T, String> {
    text.parse::<i64>().map_err(|_| "must be a whole number, in digits only")?.try_into()
}

/// `600`, `10m` or `1h30m`.
pub fn hold(text: &str) -> Result<HoldSeconds, String> {
    let seconds = text.parse().or_else(|_| text.parse().map(|time: SignedDuration| time.as_secs()));
    seconds.map_err(|_| "must be seconds, or a duration such as 10m")?.try_into()
}

/// A time with an offset, `now`, or a time from now such as `+2h`.
pub fn time(text: &str) -> Result<Time, String> {
    let now = Time::from_micros(Timestamp::now().as_second() * 1_000_000);
    match text.strip_prefix('+').map(str::parse::<SignedDuration>) {
        Some(Ok(wait)) => Ok(now.plus_seconds(wait.as_secs())),
        _ if text == "now" => Ok(now),
        _ => {
            text.parse().map_err(|fault| format!("{fault}; or now, or a time from now such as +2h"))
        }
    }
}

/// `SKU=QUANTITY`. The last `=` parts them, as a SKU may have one too.
pub fn units(text: &str) -> Result<Units, String> {
    let (sku, quantity) = text.rsplit_once('=').ok_or("must be SKU=QUANTITY, as in SHOE-42=1")?;
    Ok(Units {
        sku: sku.parse().map_err(|fault| format!("the SKU {fault}"))?,
        quantity: number(quantity).map_err(|fault| format!("the quantity {fault}"))?,
    })
}

//! Orders and items as CSV files, sent while they are read.

use actix_web::{HttpResponse, http::header};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Semaphore;

use super::{items::ItemQuery, orders::OrderQuery};
use crate::http::{auth::Reader, extract::Query, reply::Reply};
use crate::{
    domain::{Item, Order, PageSize, Problem},
    export::{Exported, Sheet},
    postgres,
};

/// Entries read by one query. No connection or snapshot is kept between queries.
const PAGE: i64 = 500;
/// Rows are written this much at a time, since they can be far larger than their page.
const CHUNK_BYTES: usize = 64 << 10;

/// Each download keeps a page in memory for as long as its caller takes.
static DOWNLOADS: Semaphore = Semaphore::const_new(32);

/// Export orders
///
/// Every order that the search finds, unless `limit` is given. A failure part-way breaks the
/// connection off before the body's last chunk.
#[utoipa::path(get, path = "/v1/exports/orders", tag = "orders", params(OrderQuery),
    responses((status = 200, description = "Newest first, with a row for each line.",
        content_type = "text/csv")))]
pub async fn export_orders(caller: Reader, Query(query): Query<OrderQuery>) -> Reply {
    let (after, limit) = (query.after, query.limit);
    let filter = query.into_filter()?;
    let status = filter.status.map(|status| status.to_string());
    // A buyer's id or a reference has no place in a file's name.
    let is_search =
        filter.search.is_some() || filter.buyer.is_some() || filter.payment_reference.is_some();
    let bound =
        |word, time: Option<_>| time.map(|time| format!("{word}-{:.10}", format!("{time}")));
    let [from, to] = [bound("from", filter.created_after), bound("to", filter.created_before)];
    let name = file_name(&[
        Some("orders"),
        is_search.then_some("search"),
        filter.sale.as_deref(),
        filter.sku.as_deref(),
        status.as_deref(),
        from.as_deref(),
        to.as_deref(),
    ]);
    let page = async move |after, size| caller.store.orders(&filter, after, size).await;
    download(&name, after, limit, page, |order: &Order| order.id).await
}

/// Export items
///
/// Every item that the list has, unless `limit` is given. A failure part-way breaks the connection
/// off before the body's last chunk.
#[utoipa::path(get, path = "/v1/exports/items", tag = "items", params(ItemQuery),
    responses((status = 200, description = "In SKU order, as `stockade import` reads it.",
        content_type = "text/csv")))]
pub async fn export_items(caller: Reader, Query(query): Query<ItemQuery>) -> Reply {
    let ItemQuery { sku, sale, test, after, limit } = query;
    let name = file_name(&[Some("items"), sale.as_deref(), sku.as_deref()]);
    let page = async move |after: Option<_>, size| {
        caller
            .store
            .items(sku.as_ref(), sale.as_ref(), test == Some(true), after.as_ref(), size)
            .await
    };
    download(&name, after, limit, page, |item: &Item| item.sku.clone()).await
}

/// Reads the first page before it answers, so that most failures are ordinary problems.
async fn download<T: Exported + 'static, Cursor: 'static>(
    name: &str,
    after: Option<Cursor>,
    limit: Option<PageSize>,
    page: impl AsyncFn(Option<Cursor>, i64) -> postgres::Result<Vec<T>> + 'static,
    cursor_of: fn(&T) -> Cursor,
) -> Reply {
    let permit = DOWNLOADS.try_acquire().map_err(|_| Problem::overloaded())?;
    let next_after = move |entries: &[T]| {
        entries.last().filter(|_| limit.is_none() && entries.len() as i64 == PAGE).map(cursor_of)
    };
    let first = page(after, limit.map_or(PAGE, |limit| limit.get())).await?;
    let start = (next_after(&first), first.into_iter(), page, permit);
    let rows =
        stream::try_unfold(start, move |(mut after, mut entries, page, permit)| async move {
            if entries.len() == 0 && after.is_some() {
                let next = page(after, PAGE).await.map_err(Problem::from)?;
                (after, entries) = (next_after(&next), next.into_iter());
            }
            let rows = Bytes::from(Sheet::fill(&mut entries, CHUNK_BYTES));
            Ok::<_, Problem>((!rows.is_empty()).then_some((rows, (after, entries, page, permit))))
        });
    let header = stream::iter([Ok(Bytes::from_static(T::HEADER.as_bytes()))]);
    let plain_name = name.replace(|letter: char| !letter.is_ascii(), "_");
    let exact_name = utf8_percent_encode(name, NON_ALPHANUMERIC);
    let attachment =
        format!("attachment; filename=\"{plain_name}\"; filename*=UTF-8''{exact_name}");
    Ok(HttpResponse::Ok()
        .content_type("text/csv; charset=utf-8")
        .insert_header((header::CONTENT_DISPOSITION, attachment))
        .insert_header((header::CACHE_CONTROL, "no-store"))
        .streaming(header.chain(rows)))
}

/// Such as `orders-spring-confirmed-2030-03-01T1900Z.csv`, with only the letters and digits of
/// what users wrote.
fn file_name(parts: &[Option<&str>]) -> String {
    const PART_BYTES: usize = 48;
    let parts = parts.iter().flatten().map(|part| &part[..part.floor_char_boundary(PART_BYTES)]);
    let words = parts.flat_map(|part| part.split(|letter: char| !letter.is_alphanumeric()));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    format!("{}-{}.csv", words.join("-"), jiff::Timestamp::now().strftime("%Y-%m-%dT%H%MZ"))
}

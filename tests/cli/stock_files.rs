//! Files as people and other shops save them. Reading one needs no server.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use stockade::stock_file::{self, Entry, Note, Options, StockFile, guard};

const CLEAN: &str = "sku,name,quantity,price,currency\n\
                     KETTLE-2,\"Kettle, two litres\",40,59.50,CHF\n\
                     0088,Crème jug,0,8.00,CHF\n";
const CLEAN_ITEMS: [&str; 2] =
    ["KETTLE-2|Kettle, two litres|40|5950 CHF", "0088|Crème jug|0|800 CHF"];

fn dollars() -> Options {
    Options { currency: "USD".parse().ok(), ..Options::default() }
}

fn at(location: &str) -> Options {
    Options { location: Some(location.into()), ..dollars() }
}

fn choosing(choices: &[&str]) -> Options {
    Options { columns: choices.iter().map(|choice| choice.parse().unwrap()).collect(), ..dollars() }
}

#[track_caller]
fn read(file: impl AsRef<[u8]>, options: Options) -> StockFile {
    stock_file::read(file.as_ref(), &options).unwrap()
}

#[track_caller]
fn refusal(file: impl AsRef<[u8]>, options: Options) -> String {
    stock_file::read(file.as_ref(), &options).unwrap_err().to_string()
}

/// Each item of a sound file, as `sku|name|quantity|price`.
#[track_caller]
fn items(file: &StockFile) -> Vec<String> {
    assert!(file.faults.is_empty(), "{:?}", file.faults);
    let describe = |Entry { sku, name, quantity, price, .. }: &Entry| {
        let quantity = quantity.map(|count| count.get().to_string()).unwrap_or_default();
        let price = price.map(|price| format!("{} {}", price.amount.get(), price.currency.code()));
        format!(
            "{sku}|{}|{quantity}|{}",
            name.as_deref().unwrap_or_default(),
            price.unwrap_or_default()
        )
    };
    file.entries.iter().map(describe).collect()
}

fn lines(notes: &[Note]) -> Vec<usize> {
    notes.iter().map(|note| note.line).collect()
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let separated = |by: &str| CLEAN.replace(',', by).replace(&format!("Kettle{by}"), "Kettle,");
    let saved = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        separated("\t"),
        separated("|"),
        separated(", "),
        format!("sep=;\n{}", separated(";").replace('.', ",")),
        format!("Kitchen; week 12\nSKU\n\n{}", CLEAN.replace('\n', "\n,,,,\n  \n")),
        CLEAN.replace("sku,name,quantity", " SKU ,Product Name,QTY").replace("CHF", "chf"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace("CHF\n", "CHF,\n"),
        CLEAN.replace('è', "e\u{300}").replace("59.50", "CHF 59.5").replace(",40,", ",40.0,"),
        format!("{CLEAN}# counted on Monday\nTotal,,40,,\n"),
        CLEAN.replace("0088", "sku,name,quantity,price,currency\n'0088"),
    ];
    for file in saved {
        assert_eq!(items(&read(&file, Options::default())), CLEAN_ITEMS, "{file}");
    }
    let unicode_text = format!("\u{feff}{}", separated("\t"));
    let utf16: Vec<_> = unicode_text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(items(&read(utf16, Options::default())), CLEAN_ITEMS);
}

#[test]
fn another_encoding_must_be_named() {
    let (bytes, ..) = encoding_rs::GBK.encode("货号,名称,数量,售价\n茶壶-1,紫砂壶,8,￥260\n");
    assert!(refusal(&bytes, Options::default()).contains("--encoding"));
    let options = Options {
        encoding: Some(encoding_rs::GBK),
        currency: "CNY".parse().ok(),
        ..Options::default()
    };
    assert_eq!(items(&read(bytes, options)), ["茶壶-1|紫砂壶|8|26000 CNY"]);
}

#[test]
fn every_bad_line_is_named_with_its_value_and_cause() {
    let bad = [
        (";Nameless;1;;", "no SKU"),
        ("7,61234E+12;;1;;", "\"7,61234E+12\" is a barcode"),
        ("#REF!;;1;;", "spreadsheet's error"),
        ("fine;;1;;", "duplicate of line 3"),
        ("A;;0,5;;", "\"0,5\" is a fraction"),
        ("B;;-4;;", "\"-4\" is negative"),
        ("C;;1.234;;", "\"1.234\" could be 1234"),
        ("D;;1;1,234;", "--decimal"),
        ("E;;1;0.999;", "more decimals"),
        ("F;;1;£5;", "not an amount of USD"),
        ("G;;1;;0", "limit \"0\" must be from 1"),
        ("H;;lots;;", "not a number"),
        ("I;;2000000000000;;", "must be from 0"),
        ("J;3", "has 2"),
        ("K;Salt; fine;1;2;3", "has 6"),
    ];
    for end in ["\n", "\r\n", "\r"] {
        let top = ["sku;name;quantity;price;limit", "", "FINE;\"Two", "lines\";1;2;3"];
        let file = read([&top[..], &bad.map(|(row, _)| row)].concat().join(end), dollars());
        assert_eq!(lines(&file.faults), (5..).take(bad.len()).collect::<Vec<_>>());
        for (fault, (_, cause)) in file.faults.iter().zip(bad) {
            assert!(fault.cause.contains(cause), "{fault:?}");
        }
    }
}

#[test]
fn an_unquoted_thousands_comma_never_moves_into_the_next_column() {
    assert_eq!(lines(&read("sku,quantity,limit\nA,1,200,\nB,5,\n", dollars()).faults), [2]);
    assert_eq!(lines(&read("sku,quantity\nA,1,200\n", dollars()).faults), [2]);
}

#[test]
fn a_file_that_cannot_be_read_gets_the_cause_and_the_fix() {
    let files = [
        ("", "empty"),
        ("sku,quantity\n,\n", "no rows"),
        ("PK\x03\x04", "Save the sheet as CSV"),
        ("ref,left\nA,1\n", "--column sku="),
        ("sku,left\nA,1\n", "--column quantity="),
        ("sku,qty,per_buyer_limt\nA,1,2\n", "--column per_buyer_limit=\"per_buyer_limt\""),
        ("sku,stock,qty\nA,1,2\n", "\"stock\", \"qty\""),
        ("sku,stock,Avail. in web shop\nA,9,2\n", "\"stock\", \"Avail. in web shop\""),
        ("sku,stock,available\nA,9,1\nB,0,0\n", "\"stock\", \"available\""),
        ("sku,on hand,reserved\nA,9,2\n", "--column quantity=\"on hand\""),
        ("sku,\nA,1\n", "among \"#2\""),
        ("sku,name,quantity\nA,Nail,1\nB,\"Pipe,2\nC,Tap,3\n", "line 3 opens a quote"),
        ("sku,name,quantity\nB,\"Pipe,2\nC,\"Tap\",3\n", "line 2 opens a quote"),
    ];
    for (file, expected) in files {
        let message = refusal(file, dollars());
        assert!(message.contains(expected), "{message}");
    }
    assert!(refusal(CLEAN, at("Quay")).contains("no locations"));
    assert!(refusal(CLEAN, choosing(&["quantity=Left"])).contains("no column \"Left\""));
    assert!(read("sku,price\nA,1\n", Options::default()).faults[0].cause.contains("--currency"));
}

#[test]
fn any_layout_can_be_read_by_naming_its_columns() {
    let file = "Ref,Units left,Stock,Price (SEK),Price\nA,4,yes,12,x\n";
    let options = choosing(&["sku=ref", "quantity=Units left", "price=Price (SEK)"]);
    assert_eq!(items(&read(file, options)), ["A||4|1200 SEK"]);
    assert_eq!(items(&read(file, choosing(&["sku=Ref", "quantity=", "price="]))), ["A|||"]);
}

#[test]
fn a_column_with_no_header_is_named_by_its_position() {
    let by_position = || choosing(&["sku=#1", "quantity=#2"]);
    for file in ["A,4\nB,5\n", "A;4\nB;5\n", "Week 3\nref,left\nA,4\nB,5\n", ",qty\nA,4\nB,5\n"] {
        assert_eq!(items(&read(file, by_position())), ["A||4|", "B||5|"], "{file}");
    }
    assert_eq!(items(&read("Stock list\n,available\nA,4\n", choosing(&["sku=#1"]))), ["A||4|"]);
    assert!(refusal("A,4\n", choosing(&["sku=#1"])).contains("among \"#2\""));
    assert!(refusal(CLEAN, choosing(&["quantity=#9"])).contains("no column \"#9\""));
    assert!(read("A,4\nB,x\n", by_position()).faults[0].cause.starts_with("#2 \"x\""));
}

#[test]
fn the_sellable_count_wins_over_the_units_on_hand() {
    for file in [
        "商品代码,库存,可销数,锁定数\nW-7,31,22,9\n",
        "商品コード,在庫,引当可能数\nW-7,31,22\n",
        "商品コード,在庫\nW-7,22\n",
        "SKU,Quantity,Reserved,Available\nW-7,31,9,22\n",
        "SKU,Quantity,Available,Reserved,Available from\nW-7,22,yes,0,2030-01-31\n",
    ] {
        assert_eq!(items(&read(file, dollars())), ["W-7||22|"], "{file}");
    }
    assert_eq!(items(&read("sku,on hand,available\nW-7,31,1\n", dollars())), ["W-7||1|"]);
}

#[test]
fn another_cell_shows_which_mark_is_the_decimal() {
    for file in [
        "sku,qty,price,currency\nA,\"2,500\",\"1,099.50\",USD\nB,3,7.250,BHD\n",
        "sku;qty;price;currency\nA;2.500;1099,5 $;USD\nB;3;7,250;BHD\n",
    ] {
        assert_eq!(items(&read(file, dollars())), ["A||2500|109950 USD", "B||3|7250 BHD"]);
    }
    let both = read("sku;qty;price\nA;2.500;1,50\nB;3;2.50\n", dollars());
    assert!(both.faults[0].cause.contains("--decimal"), "{:?}", both.faults);
}

#[test]
fn skipping_bad_lines_leaves_out_every_row_of_a_repeated_sku() {
    let mut file = read("sku,qty\nA,1\nB,2\na,3\nC,1,200\nC,4\nD,x\n", dollars());
    assert_eq!(lines(&file.faults), [4, 5, 7]);
    file.skip_bad_lines();
    assert_eq!((items(&file), lines(&file.skipped)), (vec!["B||2|".into()], vec![2, 4, 5, 6, 7]));
}

#[test]
fn a_cell_that_lists_several_skus_is_a_bad_line() {
    let file = "TITLE,PRICE,CURRENCY_CODE,QUANTITY,VARIATION 1 TYPE,SKU\n\
                Bowl,21.00,GBP,6,Glaze,\"BW-1,BW-2\"\nSpoon,4.00,GBP,2,,\nRod,1.00,GBP,3,,\"'R-2,5\"\n";
    let mut file = read(file, dollars());
    assert!(file.faults[0].cause.contains("several SKUs"));
    assert_eq!((lines(&file.faults), lines(&file.skipped)), (vec![2], vec![3]));
    file.skip_bad_lines();
    assert_eq!(items(&file), ["R-2,5|Rod|3|100 GBP"]);
}

#[test]
fn stockades_own_export_gives_the_unsold_units_unless_its_count_was_typed_over() {
    let file =
        "sku,quantity,held,sold,total,short\nHELD,7,3,5,15,0\nSHORT,0,4,1,5,3\nTYPED,9,3,5,15,0\n";
    assert_eq!(items(&read(file, dollars())), ["HELD||10|", "SHORT||1|", "TYPED||9|"]);
    let before_short = "sku,quantity,held,sold,total\nHELD,7,3,5,15\n";
    assert_eq!(items(&read(before_short, dollars())), ["HELD||10|"]);
    let added = Options { counts_are_added: true, ..dollars() };
    assert_eq!(items(&read(before_short, added)), ["HELD||7|"]);
}

#[test]
fn a_price_header_may_name_its_currency() {
    assert_eq!(items(&read("SKU;Preis (EUR)\nA;1.299,50\n", dollars())), ["A|||129950 EUR"]);
}

#[test]
fn notes_totals_and_spellings_make_no_second_location() {
    let file = "location,sku,quantity,note\nCafé,A,1,\nCAFE\u{301},B,2,\n,,,recount\nTotal,,3,\n";
    let file = read(file, dollars());
    assert_eq!(items(&file), ["A||1|", "B||2|"]);
    assert_eq!(lines(&file.skipped), [4, 5]);
}

#[test]
fn shopify_products_are_read_without_their_image_rows() {
    let file = "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Variant Price,Variant Compare At Price,Image Src\n\
                scarf,Scarf,Colour,Moss,SC-M,shopify,6,25.00,30.00,a.jpg\n\
                scarf,,,Rust,'00415,shopify,0,26.00,,b.jpg\n\
                scarf,,,,,,,,,c.jpg\n\
                card,Gift card,Title,Default Title,GIFT,,0,50.00,,\n\
                pin,Pin,Title,Default Title,PIN,shopify,9,3.00,,\n";
    let file = read(file, dollars());
    assert_eq!(
        items(&file),
        ["SC-M|Scarf - Moss|6|2500 USD", "00415|Scarf - Rust|0|2600 USD", "PIN|Pin|9|300 USD"]
    );
    assert_eq!(lines(&file.skipped), [4, 5]);
}

#[test]
fn shopify_inventory_gives_what_is_available_at_one_location() {
    let by_row = "Handle,Title,SKU,Location,Committed,Available,On hand\n\
                  scarf,Scarf,SC,Quay,2,9,11\n\
                  scarf,Scarf,SC,Old Mill,0,1,1\n\
                  pin,Pin,PIN,Quay,0,4,4\n\
                  pin,Pin,PIN,Old Mill,not stocked,not stocked,not stocked\n";
    let by_column = "Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Quay,Old Mill\n\
                     scarf,Scarf,,,SC,,,9,1\n\
                     pin,Pin,,,PIN,,,4,not stocked\n";
    for file in [by_row, by_column] {
        assert!(
            refusal(file, dollars()).contains("\"Quay\", \"Old Mill\". Choose one with --location")
        );
        assert!(refusal(file, at("Loft")).contains("no location \"Loft\""));
        assert_eq!(items(&read(file, at("Quay"))), ["SC|Scarf|9|", "PIN|Pin|4|"]);
        let mill = read(file, at("old mill"));
        assert_eq!((items(&mill), mill.skipped.len()), (vec!["SC|Scarf|1|".into()], 1));
    }
}

#[test]
fn woocommerce_is_read_at_its_sale_prices_without_parents_or_untracked_products() {
    let file = "ID,Type,SKU,Name,\"In stock?\",Stock,\"Sale price\",\"Regular price\"\n\
                1,variable,SOCK,Socks,1,,,\n\
                2,variation,SOCK-S,Small socks,1,30,4.5,6\n\
                3,variation,SOCK-L,Large socks,1,parent,,6\n\
                4,\"simple, virtual\",,Lesson,1,,,40\n\
                5,simple,HAT,Hat,0,0,,18\n";
    let file = read(file, dollars());
    assert_eq!(items(&file), ["SOCK-S|Small socks|30|450 USD", "HAT|Hat|0|1800 USD"]);
    assert_eq!(lines(&file.skipped), [2, 4, 5]);
}

#[test]
fn in_another_shops_export_a_missing_sku_is_skipped_and_an_oversold_count_is_zero() {
    let file = "Handle,Title,SKU,Location,Committed,Available,On hand\n\
                lamp,Lamp,LAMP,Quay,5,-4,1\nwick,Wick,,Quay,0,8,8\n";
    let file = read(file, dollars());
    assert_eq!(items(&file), ["LAMP|Lamp|0|"]);
    assert_eq!((lines(&file.adjusted), lines(&file.skipped)), (vec![2], vec![3]));
}

#[test]
fn a_shopify_location_may_have_the_name_of_a_field() {
    let file = "Handle,Title,SKU,HS Code,COO,Warehouse,Stock,Sale\nlamp,Lamp,LAMP,,,7,8,9\n";
    assert!(refusal(file, dollars()).contains("3 locations"));
    for (location, item) in [("warehouse", "LAMP|Lamp|7|"), ("stock", "LAMP|Lamp|8|")] {
        let file = read(file, at(location));
        assert_eq!((items(&file), &file.entries[0].sale), (vec![item.into()], &None));
    }
    assert_eq!(
        items(&read("Handle,SKU,Warehouse,Notes\nlamp,LAMP,7,dusty\n", dollars())),
        ["LAMP||7|"]
    );
}

#[test]
fn drafts_and_archived_products_are_skipped_unless_they_are_asked_for() {
    for file in [
        "Handle,Variant SKU,Variant Inventory Qty,Variant Price,Status\n\
         a,A,1,2,active\nb,B-S,1,2,draft\nb,B-L,1,2,\n",
        "ID,Type,SKU,Published,Stock,Regular price,Parent\n1,simple,A,1,1,2,\n\
         2,simple,B,0,1,2,\n3,variable,,'-1,,,\n4,variation,C-S,1,1,2,id:3\n",
        "SKU,Price,Archived,Current Quantity Kiosk\nA,2,N,1\nB,2,Y,1\nC,2,Y,1\n",
    ] {
        assert_eq!(items(&read(file, dollars())), ["A||1|200 USD"], "{file}");
        assert_eq!(items(&read(file, Options { include_unpublished: true, ..dollars() })).len(), 3);
    }
}

#[test]
fn a_yes_is_read_however_it_is_written_and_what_is_neither_yes_nor_no_is_a_bad_line() {
    let rows = ["１", "1.0E+00", "TRUE", "#N/A"].map(|flag| format!("simple,A{flag},{flag},2,\n"));
    let file =
        read(format!("Type,SKU,Published,Stock,Regular price\n{}", rows.concat()), dollars());
    assert_eq!((file.entries.len(), lines(&file.faults)), (3, vec![5]));
}

#[test]
fn a_woocommerce_discount_applies_only_between_its_dates() {
    let read = |starts: &str, ends: &str| {
        let file = format!(
            "Type,SKU,Stock,Sale price,Regular price,Date sale price starts,Date sale price ends,\
             Sold individually?\nsimple,A,3,4,10,{starts},{ends},1\n"
        );
        read(file, Options { now: "2030-06-07T12:00".parse().unwrap(), ..dollars() })
    };
    for (starts, ends, amount) in [
        ("", "", 400),
        ("2030-06-07", "2030-06-07", 400),
        ("2030-06-01 0:00:00", "2030-06-07 11:59:59", 1000),
        ("2030-06-08", "", 1000),
        ("1/2/2029 0:00", "2.3.2029", 1000),
    ] {
        let file = read(starts, ends);
        assert_eq!(items(&file), [format!("A||3|{amount} USD")], "{starts} to {ends}");
        assert_eq!(file.adjusted.len(), usize::from(amount == 1000));
        assert_eq!(file.entries[0].per_buyer_limit.map(|limit| limit.get()), Some(1));
    }
    assert!(read("", "5/8/2030").faults[0].cause.contains("\"5/8/2030\" is not clear"));
}

#[test]
fn squares_online_sale_price_comes_before_the_locations_own() {
    let file =
        "SKU,Price,Online Sale Price,Current Quantity Kiosk,Price Kiosk\nA,9,5,1,8\nB,9,,1,8\n";
    assert_eq!(items(&read(file, dollars())), ["A||1|500 USD", "B||1|800 USD"]);
}

#[test]
fn magento_is_read_one_source_at_a_time() {
    let file = "source_code,sku,status,quantity\nnorth,RUG,1,12.0000\nsouth,RUG,1,3\nnorth,MAT,0,7\nnorth,MOP,0,0\n";
    assert!(refusal(file, dollars()).contains("--location"));
    let north = read(file, at("north"));
    assert_eq!(items(&north), ["RUG||12|", "MOP||0|"]);
    assert_eq!(lines(&north.skipped), [4]);
}

#[test]
fn square_rows_that_start_with_a_hash_are_items() {
    let file = "Reference Handle,Token,Item Name,Variation Name,SKU,Price,Current Quantity Kiosk,New Quantity Kiosk,Price Kiosk,Current Quantity High Street,Price High Street\n\
                # Do not edit the first two columns\n\
                #beans--250-g,T1,Beans,250 g,BN-250,9.00,14,,9.50,2,\n\
                #tin--regular,T2,Tin,Regular,TIN,variable,5,,,,\n\
                #latte--regular,T3,Latte,Regular,,4.00,,,,,\n";
    assert!(refusal(file, dollars()).contains("\"Kiosk\", \"High Street\""));
    assert_eq!(items(&read(file, at("Kiosk"))), ["BN-250|Beans - 250 g|14|950 USD", "TIN|Tin|5|"]);
    assert_eq!(
        items(&read(file, at("High Street"))),
        ["BN-250|Beans - 250 g|2|900 USD", "TIN|Tin||"]
    );
}

#[test]
fn a_file_with_too_many_rows_or_cells_is_refused_before_it_fills_the_memory() {
    let file = |rest: String| refusal(format!("sku,quantity\n{rest}"), dollars());
    assert!(file("A\n".repeat(1_000_001)).contains("more than 1000000 rows"));
    assert!(file(",".repeat(30_000_000)).contains("more than 30000000 cells"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_exported_name_reads_back_exactly(name in "['\"=+@ \t\r\n,;#e\u{301}\u{a0}07-]{1,8}") {
        let mut csv = csv::Writer::from_writer(b"sku,name,quantity\n".to_vec());
        csv.write_record(["A", &guard(&name), "1"]).unwrap();
        let file = read(csv.into_inner().unwrap(), Options::default());
        prop_assert_eq!(items(&file), [format!("A|{name}|1|")]);
    }

    #[test]
    fn every_row_of_any_text_is_accounted_for(rows in prop::collection::vec("A[,\"' é€#.e19-]{0,12}", 1..6)) {
        let text = format!("sku,quantity,price\n{}", rows.join("\n"));
        if let Ok(file) = stock_file::read(text.as_bytes(), &dollars()) {
            let mut seen = [lines(&file.faults), lines(&file.skipped)].concat();
            seen.extend(file.entries.iter().map(|entry| entry.line));
            let is_seen_or_quoted = |at: usize| seen.contains(&(at + 2)) || rows[..at].concat().contains('"');
            prop_assert!((0..rows.len()).all(is_seen_or_quoted));
        }
    }
}

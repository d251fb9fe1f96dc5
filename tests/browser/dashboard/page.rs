//! The dashboard in a browser, worked by its visible labels.

use std::{
    ops::Deref,
    time::{Duration, UNIX_EPOCH},
};

use thirtyfour::{By, TypingData};

use crate::{
    browser::Browser,
    harness::{Shop, Value, cart, eventually, json, new_key, with},
};

pub struct Page(Browser);

impl Page {
    /// At the sign-in form, eight hours east of UTC.
    pub async fn open(url: &str) -> Self {
        let browser = Browser::open().await;
        browser
            .devtools("Emulation.setTimezoneOverride", json!({"timezoneId": "Asia/Singapore"}))
            .await;
        browser.devtools("Emulation.setLocaleOverride", json!({"locale": "en-US"})).await;
        let watch = "window.faults = [];
            for (const kind of ['error', 'unhandledrejection', 'securitypolicyviolation'])
                addEventListener(kind, (e) => faults.push(`${kind} ${e.message ?? e.reason ?? e.violatedDirective}`));";
        browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": watch})).await;
        browser.goto(&format!("{url}/admin")).await.unwrap();
        Self(browser)
    }

    pub async fn signed_in(url: &str, token: &str) -> Self {
        let page = Self::open(url).await;
        page.sign_in(token).await;
        page.sees("main h1", "Overview").await;
        page
    }

    pub async fn sign_in(&self, token: &str) {
        self.fill("#token", token).await;
        self.press("Sign in").await;
    }

    /// Goes to an address after the `#/`, and waits for its heading.
    pub async fn visit(&self, address: &str, heading: &str) {
        let go = "const hash = `#/${arguments[0]}`;
            if (location.hash === hash) return;
            location.hash = hash;
            return new Promise((done) => addEventListener('hashchange', () => done()));";
        self.call(go, vec![json!(address)]).await.unwrap();
        self.sees("main:not([aria-busy]) h1", heading).await;
    }

    pub async fn open_order(&self, order: &Value) {
        let id = order["id"].as_str().unwrap();
        self.visit(&format!("orders/{id}"), "Order").await;
        self.sees(".heading", id).await;
    }

    /// Clicks off the element's centre, and then again a little aside, whatever is there by then.
    pub async fn click_twice(&self, selector: &str, gap_ms: u64) {
        let aim = "const target = document.querySelector(arguments[0]);
            target.scrollIntoView({block: 'nearest'});
            const box = target.getBoundingClientRect();
            const [x, y] = [box.left + box.width * 0.8, box.top + box.height * 0.3].map(Math.round);
            return document.elementFromPoint(x, y) === target ? [x, y] : null";
        let spot =
            async || serde_json::from_value(self.call(aim, vec![json!(selector)]).await.ok()?).ok();
        let [x, y]: [i64; 2] = eventually(selector, spot).await;
        // The clicks carry their times, so the gap is the same however busy the machine is.
        let start = UNIX_EPOCH.elapsed().unwrap();
        for (x, y, after) in [(x, y, 0), (x - 6, y + 3, gap_ms)] {
            let at = start + Duration::from_millis(after);
            tokio::time::sleep(at.saturating_sub(UNIX_EPOCH.elapsed().unwrap())).await;
            for kind in ["mousePressed", "mouseReleased"] {
                let click = json!({"x": x, "y": y, "button": "left", "clickCount": 1});
                let event = with(click, json!({"type": kind, "timestamp": at.as_secs_f64()}));
                self.devtools("Input.dispatchMouseEvent", event).await;
            }
        }
    }

    /// Clicks the first button or link with this label, in the dialog if one is open.
    pub async fn press(&self, label: &str) {
        let path = format!(
            "//*[self::button or self::a][text() = '{label}'][not(ancestor::*[@hidden])]\
             [ancestor::dialog or not(//dialog)]"
        );
        eventually(label, async || self.find(By::XPath(&path)).await.ok()?.click().await.ok())
            .await;
    }

    pub async fn fill(&self, selector: &str, text: &str) {
        let input = self.element(selector).await;
        // What a date input takes from the keyboard depends on the system's language.
        if input.tag_name().await.unwrap() == "select"
            || input.attr("type").await.unwrap().as_deref() == Some("datetime-local")
        {
            let set = "const [input, text] = arguments;
                input.value = text;
                input.dispatchEvent(new Event('input', {bubbles: true}));";
            self.call(set, vec![input.to_json().unwrap(), json!(text)]).await.unwrap();
        } else {
            input.clear().await.unwrap();
            input.send_keys(text).await.unwrap();
        }
    }

    /// Fills fields of the open dialog, by name.
    pub async fn fill_form(&self, fields: &[(&str, &str)]) {
        for (name, text) in fields {
            self.fill(&format!("dialog [name={name}]"), text).await;
        }
    }

    /// Sends the open dialog, and waits for it to close with this notice.
    pub async fn submit(&self, notice: &str) {
        self.click("dialog [type=submit]").await;
        self.sees("body:not(:has(dialog)) #toast", notice).await;
    }

    /// Sends the open dialog, and waits for it to show this error.
    pub async fn submit_in_vain(&self, error: &str) {
        self.click("dialog [type=submit]").await;
        self.sees("dialog form:not([aria-busy]) .error", error).await;
    }

    /// Waits for the large available, held and sold figures.
    pub async fn sees_stock(&self, counts: [&str; 3]) {
        let read = "return [...document.querySelectorAll('.figure > strong')]
            .slice(0, 3).map((figure) => figure.innerText)";
        self.until(read, json!(counts)).await;
    }

    pub async fn sees_rows(&self, count: usize) {
        self.until("return document.querySelectorAll('tbody tr').length", json!(count)).await;
    }

    pub async fn until(&self, script: &str, wanted: Value) {
        let what = format!("{script} gives {wanted}");
        eventually(&what, async || (self.run(script).await == wanted).then_some(())).await;
    }

    /// Types at whatever has focus.
    pub async fn keys(&self, text: impl Into<TypingData>) {
        self.action_chain().send_keys(text).perform().await.unwrap();
    }

    /// Nothing threw, and nothing ran into the content security policy.
    pub async fn assert_no_faults(&self) {
        assert_eq!(self.run("return faults").await, json!([]));
    }
}

/// Does `work` while another item sells, and then checks the audit.
pub async fn while_orders_arrive(shop: &Shop, work: impl Future<Output = ()>) {
    shop.add_item("WANTED", 1_000_000, json!({})).await;
    let crowd = async {
        loop {
            let order = with(cart("crowd", &[("WANTED", 1)]), json!({"confirm": true}));
            shop.place(&new_key(), order).await.expect(201);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        () = work => shop.assert_audit_is_clean().await,
        () = crowd => {}
    }
}

impl Deref for Page {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.0
    }
}

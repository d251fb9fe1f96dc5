//! Why a request was not carried out.

use std::{borrow::Cow, fmt};

use serde::Serialize;
use utoipa::{ToSchema, openapi::Type};

use super::{Id, RefundReason, Sku, Status, Time, schema};

macro_rules! codes {
    ($($variant:ident $name:literal $status:literal $title:literal,)+) => {
        /// The stable name of a problem.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
        pub enum Code {
            $(#[serde(rename = $name)] $variant,)+
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)+];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)+ }
            }

            pub fn status(self) -> u16 {
                match self { $(Code::$variant => $status,)+ }
            }

            pub fn title(self) -> &'static str {
                match self { $(Code::$variant => $title,)+ }
            }
        }
    };
}

codes! {
    MalformedRequest      "malformed_request"       400 "Malformed request",
    IdempotencyKeyMissing "idempotency_key_missing" 400 "Idempotency key missing",
    Unauthorized          "unauthorized"            401 "Unauthorized",
    Forbidden             "forbidden"               403 "Forbidden",
    NotAdmitted           "not_admitted"            403 "Not admitted",
    NotFound              "not_found"               404 "Not found",
    MethodNotAllowed      "method_not_allowed"      405 "Method not allowed",
    RequestTimeout        "request_timeout"         408 "Request timeout",
    SoldOut               "sold_out"                409 "Sold out",
    AllHeld               "all_held"                409 "All units are held",
    InsufficientStock     "insufficient_stock"      409 "Insufficient stock",
    BuyerLimitReached     "buyer_limit_reached"     409 "Buyer limit reached",
    SaleNotStarted        "sale_not_started"        409 "Sale not started",
    SalePaused            "sale_paused"             409 "Sale paused",
    SaleEnded             "sale_ended"              409 "Sale ended",
    AlreadyExists         "already_exists"          409 "Already exists",
    StaleCount            "stale_count"             409 "Stale count",
    InvalidTransition     "invalid_transition"      409 "Invalid transition",
    PaymentReferenceUsed  "payment_reference_used"  409 "Payment reference used",
    RefundDue             "refund_due"              409 "Refund due",
    TooLarge              "too_large"               413 "Too large",
    InvalidRequest        "invalid_request"         422 "Invalid request",
    UnknownSku            "unknown_sku"             422 "Unknown SKU",
    IdempotencyKeyReused  "idempotency_key_reused"  422 "Idempotency key reused",
    AmountMismatch        "amount_mismatch"         422 "Amount mismatch",
    RateLimited           "rate_limited"            429 "Rate limited",
    Internal              "internal_error"          500 "Internal error",
    Overloaded            "overloaded"              503 "Overloaded",
    Unavailable           "unavailable"             503 "Unavailable",
    OutcomeUnknown        "outcome_unknown"         503 "Outcome unknown",
}

// Not derived: the derive does not see a `rename` that comes from a macro's argument.
schema!(Code, |code| code
    .schema_type(Type::String)
    .enum_values(Some(Code::ALL.iter().map(|code| code.name())))
    .description(Some("The stable name of a problem.")));

/// An RFC 9457 problem. Boxed, so that a `Result` stays as small as its success.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Problem(Box<ProblemDetails>);

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ProblemDetails {
    pub code: Code,
    pub status: u16,
    #[schema(value_type = String)]
    pub title: &'static str,
    #[schema(value_type = String)]
    pub detail: Cow<'static, str>,
    /// The field, parameter or header at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sku: Option<Sku>,
    /// The units of `sku` that could have been had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub available: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_time: Option<Time>,
    /// The state that the order is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_status: Option<Status>,
    /// Why a payment bought nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<RefundReason>,
    /// Redis failed, and not PostgreSQL. Only the metrics tell the two apart.
    #[serde(skip)]
    pub is_from_redis: bool,
    /// The refund that was recorded before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refund_id: Option<Id>,
}

impl Code {
    pub fn because(self, detail: impl Into<Cow<'static, str>>) -> Problem {
        Problem(Box::new(ProblemDetails {
            code: self,
            status: self.status(),
            title: self.title(),
            detail: detail.into(),
            field: None,
            sku: None,
            available: None,
            starts_at: None,
            server_time: None,
            order_status: None,
            reason: None,
            is_from_redis: false,
            refund_id: None,
        }))
    }
}

impl Problem {
    pub fn invalid(field: impl Into<String>, fault: impl fmt::Display) -> Self {
        let field = field.into();
        let problem = Code::InvalidRequest.because(format!("{field}: {fault}"));
        problem.with(|details| details.field = Some(field))
    }

    pub fn not_found(what: &str) -> Self {
        Code::NotFound.because(format!("There is no such {what}."))
    }

    pub fn overloaded() -> Self {
        Code::Overloaded.because("Too much is waiting. This request did nothing; send it again.")
    }

    pub fn outcome_unknown() -> Self {
        Code::OutcomeUnknown
            .because("This request may have taken effect. Send it again with the same key.")
    }

    pub fn with(mut self, add: impl FnOnce(&mut ProblemDetails)) -> Self {
        add(&mut self.0);
        self
    }

    pub fn about(self, sku: &Sku) -> Self {
        self.with(|details| details.sku = Some(sku.clone()))
    }
}

impl std::ops::Deref for Problem {
    type Target = ProblemDetails;

    fn deref(&self) -> &ProblemDetails {
        &self.0
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} ({})", self.detail, self.code.name())
    }
}

impl std::error::Error for Problem {}

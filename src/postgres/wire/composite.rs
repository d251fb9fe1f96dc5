//! Structs as PostgreSQL's composite types. The driver's derive would have to be written on each
//! struct, and so put the wire format in the domain.

use bytes::{Buf, BufMut, BytesMut};
use postgres_types::{Field, FromSql, IsNull, Kind, ToSql, Type};

pub type Fault = Box<dyn std::error::Error + Sync + Send>;

pub fn fields(composite: &Type) -> &[Field] {
    match composite.kind() {
        Kind::Composite(fields) => fields,
        _ => &[],
    }
}

/// A field is its type's id, its length or -1 for null, and its bytes.
pub fn write_field(value: &impl ToSql, field: &Field, out: &mut BytesMut) -> Result<(), Fault> {
    out.put_u32(field.type_().oid());
    out.put_i32(-1);
    let start = out.len();
    if let IsNull::No = value.to_sql(field.type_(), out)? {
        let length = i32::try_from(out.len() - start)?;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

pub fn read_field<'a, T: FromSql<'a>>(field: &Field, raw: &mut &'a [u8]) -> Result<T, Fault> {
    raw.try_get_u32()?;
    match usize::try_from(raw.try_get_i32()?) {
        Ok(length) => {
            T::from_sql(field.type_(), raw.split_off(..length).ok_or("a field is cut off")?)
        }
        Err(_) => T::from_sql_null(field.type_()),
    }
}

/// The function only tells the compiler the type of the struct's field.
pub fn can_send<S, T: ToSql>(_: fn(&S) -> &T, field: &Field) -> bool {
    T::accepts(field.type_())
}

pub fn can_receive<'a, S, T: FromSql<'a>>(_: fn(&S) -> &T, field: &Field) -> bool {
    T::accepts(field.type_())
}

/// Whether a composite type has exactly these fields, in this order.
macro_rules! has_fields {
    ($composite:ident, $fits:ident, $($field:ident),+) => {{
        use $crate::postgres::wire::composite;
        let mut fields = composite::fields($composite).iter();
        $(fields.next().is_some_and(|field| {
            field.name() == stringify!($field) && composite::$fits(|it: &Self| &it.$field, field)
        }) &&)+ fields.next().is_none()
    }};
}

/// Sends a struct as the composite type that has these fields. They must be all of the struct's.
macro_rules! sends {
    ($name:ty { $($field:ident),+ $(,)? }) => {
        impl postgres_types::ToSql for $name {
            fn to_sql(
                &self,
                composite: &postgres_types::Type,
                out: &mut bytes::BytesMut,
            ) -> Result<postgres_types::IsNull, $crate::postgres::wire::composite::Fault> {
                use $crate::postgres::wire::composite::{fields, write_field};
                let Self { $($field),+ } = self;
                let mut fields = fields(composite).iter();
                bytes::BufMut::put_i32(out, fields.len().try_into()?);
                $(write_field($field, fields.next().ok_or("a field is missing")?, out)?;)+
                Ok(postgres_types::IsNull::No)
            }

            fn accepts(composite: &postgres_types::Type) -> bool {
                $crate::postgres::wire::composite::has_fields!(composite, can_send, $($field),+)
            }

            postgres_types::to_sql_checked!();
        }
    };
}

/// The same in the other direction.
macro_rules! receives {
    ($name:ty { $($field:ident),+ $(,)? }) => {
        impl<'a> postgres_types::FromSql<'a> for $name {
            fn from_sql(
                composite: &postgres_types::Type,
                mut raw: &'a [u8],
            ) -> Result<Self, $crate::postgres::wire::composite::Fault> {
                use $crate::postgres::wire::composite::{fields, read_field};
                let mut fields = fields(composite).iter();
                bytes::Buf::try_get_i32(&mut raw)?;
                Ok(Self { $($field: read_field(fields.next().ok_or("a field is missing")?, &mut raw)?),+ })
            }

            fn accepts(composite: &postgres_types::Type) -> bool {
                $crate::postgres::wire::composite::has_fields!(composite, can_receive, $($field),+)
            }
        }
    };
}

macro_rules! sends_and_receives {
    ($($definition:tt)+) => {
        $crate::postgres::wire::composite::sends!($($definition)+);
        $crate::postgres::wire::composite::receives!($($definition)+);
    };
}

pub(super) use {has_fields, receives, sends, sends_and_receives};

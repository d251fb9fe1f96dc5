//! An address that outlives its actor. actix's `Supervisor` does not restart after a panic.

use std::cell::RefCell;

use actix::{Actor, Addr, Context, Handler, Message};

pub struct Respawning<A: Actor> {
    address: RefCell<Addr<A>>,
    make: Box<dyn Fn() -> A>,
}

impl<A: Actor<Context = Context<A>>> Respawning<A> {
    pub fn new(make: impl Fn() -> A + 'static) -> Self {
        Self { address: RefCell::new(make().start()), make: Box::new(make) }
    }

    pub fn send<M: Message<Result = ()> + Send + 'static>(&self, message: M)
    where
        A: Handler<M>,
    {
        if !self.address.borrow().connected() {
            log::error!("replacing a {} that failed", std::any::type_name::<A>());
            self.address.replace((self.make)().start());
        }
        self.address.borrow().do_send(message);
    }
}

/// Declares a message that has no reply.
macro_rules! message {
    ($name:ty) => {
        impl actix::Message for $name {
            type Result = ();
        }
    };
}
pub(super) use message;

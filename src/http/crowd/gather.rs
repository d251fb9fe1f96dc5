//! Turns the questions of concurrent requests into one call.

use tokio::sync::{mpsc, oneshot};

use crate::domain::Problem;

/// Keeps a script's run to a few milliseconds, during which Redis serves nobody else.
const BATCH: usize = 512;
const BACKLOG: usize = 32_768;

type Asked<Q, A> = (Q, oneshot::Sender<Result<A, Problem>>);

/// One call is under way at a time, and takes whatever came during the last. There is no timer, so
/// a lone question is not delayed.
pub struct Gather<Q, A>(mpsc::Sender<Asked<Q, A>>);

impl<Q: 'static, A: 'static> Gather<Q, A> {
    /// `answer` runs on this thread, and gives an answer for each question, in order.
    pub fn start(mut answer: impl AsyncFnMut(Vec<Q>) -> Result<Vec<A>, Problem> + 'static) -> Self {
        let (sender, mut receiver) = mpsc::channel::<Asked<Q, A>>(BACKLOG);
        actix::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, BATCH).await > 0 {
                let (questions, callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let callers = callers.into_iter();
                match answer(questions).await {
                    Ok(all) => callers.zip(all).for_each(|(to, answer)| drop(to.send(Ok(answer)))),
                    Err(problem) => callers.for_each(|to| drop(to.send(Err(problem.clone())))),
                }
            }
        });
        Self(sender)
    }

    /// Joins the next call at once, before the future is polled.
    pub fn ask(&self, question: Q) -> impl Future<Output = Result<A, Problem>> + use<Q, A> {
        let (caller, answer) = oneshot::channel();
        // If the backlog is full, `caller` is dropped here.
        drop(self.0.try_send((question, caller)));
        async { answer.await.unwrap_or_else(|_| Err(Problem::overloaded())) }
    }
}

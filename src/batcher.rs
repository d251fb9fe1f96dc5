//! Turns the questions of concurrent requests into a few calls.

use std::{rc::Rc, sync::Arc};

use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::domain::Problem;

/// Large enough that a call's fixed cost is small. One call for everyone who waits would leave the
/// worker idle while Redis works, and then Redis idle while the worker answers.
const USUAL_BATCH: usize = 32;
/// Keeps a script's run to a few milliseconds, during which Redis serves nobody else.
const MAX_BATCH: usize = 512;
const BACKLOG: usize = 32_768;

type Caller<A> = oneshot::Sender<Result<A, Problem>>;

/// Each call takes its share of what came while the others were under way, so batches grow when
/// the answers are slow. There is no timer, so a lone question is not delayed.
pub struct Batcher<Q, A>(mpsc::Sender<(Q, Caller<A>)>);

impl<Q: 'static, A: 'static> Batcher<Q, A> {
    /// `answer` runs on this thread, up to `calls` at once, and gives an answer for each question,
    /// in order.
    pub fn start(
        calls: usize,
        answer: impl AsyncFn(Vec<Q>) -> Result<Vec<A>, Problem> + 'static,
    ) -> Self {
        Self::start_with_most(calls, MAX_BATCH, answer)
    }

    /// The same, with at most `most` questions in a call.
    pub fn start_with_most(
        calls: usize,
        most: usize,
        answer: impl AsyncFn(Vec<Q>) -> Result<Vec<A>, Problem> + 'static,
    ) -> Self {
        let (sender, mut receiver) = mpsc::channel::<(Q, Caller<A>)>(BACKLOG);
        let (answer, turns) = (Rc::new(answer), Arc::new(Semaphore::new(calls)));
        actix::spawn(async move {
            let mut batch = Vec::new();
            while let Ok(turn) = turns.clone().acquire_owned().await
                && let share = (receiver.len() / calls).clamp(USUAL_BATCH, most)
                && receiver.recv_many(&mut batch, share).await > 0
            {
                let (questions, callers): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let answer = answer.clone();
                actix::spawn(async move {
                    deliver(callers, answer(questions).await);
                    drop(turn);
                });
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

fn deliver<A>(callers: Vec<Caller<A>>, answers: Result<Vec<A>, Problem>) {
    let callers = callers.into_iter();
    match answers {
        Ok(all) => callers.zip(all).for_each(|(to, answer)| drop(to.send(Ok(answer)))),
        Err(problem) => callers.for_each(|to| drop(to.send(Err(problem.clone())))),
    }
}

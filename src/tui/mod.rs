//! The workbench.
//!
//! ```text
//! key -> Action -> Workbench -> Effect -> terminal, or a worker -> Reply -> Workbench -> frame
//! ```
//!
//! [`Workbench`] does no I/O, so tests drive it directly; this file connects it to the world.

mod actions;
mod changes;
mod chrome;
mod context;
mod errand_process;
mod errands;
mod fetch;
pub mod keys;
mod lazy;
mod menu;
mod overlay;
mod palette;
mod panes;
mod query;
mod succession;
mod syncing;
mod terminal;
mod test_actions;
mod theme;
mod widgets;
mod workbench;
mod worker;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use crossterm::event::{self, Event};

use self::errand_process::ErrandProcess;
pub use self::errand_process::{ERRAND_VARIABLE, PROGRESS_PREFIX};
pub use self::errands::ErrandNews;
use self::terminal::Screen;
pub use self::theme::Look;
pub use self::workbench::{Computation, Effect, Workbench};
pub use self::worker::{Reply, Task, Worker};
use crate::analysis::Scope;
use crate::app::Desk;
use crate::pilot::Lineup;

/// How often to look for other processes' writes, and for a terminal that has gone.
const HEARTBEAT: Duration = Duration::from_secs(1);

enum Message {
    /// Nothing more is read until these are acknowledged, so that `$EDITOR` gets its own keys.
    Input(Vec<Event>, Sender<()>),
    Reply(Box<Reply>),
    Stop,
}

/// `notice` is shown as a warning when the workbench opens. With `queue`, it opens on that labelling queue.
pub fn run(desk: Desk, scope: Scope, look: Look, notice: Option<String>, queue: Option<Lineup>) -> Result<()> {
    let (sender, messages) = mpsc::channel();
    let (mut workbench, effects) = Workbench::new(&desk, scope, look);
    notice.into_iter().for_each(|notice| workbench.warn(notice));
    queue.into_iter().for_each(|lineup| workbench.begin_with_queue(lineup));
    let mut worker = Worker::new(desk);
    let (tasks, working) = serve(&sender, move |task| worker.handle(task));
    let (computations, _) = serve(&sender, |compute: Computation| {
        compute();
        vec![Reply::Fetched]
    });
    watch_signals(sender.clone())?;
    let mut world = World { screen: Screen::open()?, tasks, computations, replies: sender.clone(), errand: None };
    thread::spawn(move || read_input(&sender));
    let outcome = world.run(&mut workbench, effects, &messages);
    // Labels that are still on their way to the history must arrive.
    drop(world);
    anyhow::ensure!(working.join().is_ok(), "the workbench's worker crashed, so your last changes may not be saved");
    for message in messages.try_iter() {
        if let Message::Reply(reply) = message
            && let Reply::Failed(reason) = *reply
        {
            anyhow::bail!(reason);
        }
    }
    outcome
}

/// All that the workbench's effects reach: the terminal, the threads and the errand's process.
struct World {
    screen: Screen,
    tasks: Sender<Task>,
    computations: Sender<Computation>,
    replies: Sender<Message>,
    /// This field is dropped last, so that the terminal is given back before the errand's end is awaited.
    errand: Option<ErrandProcess>,
}

impl World {
    fn run(&mut self, workbench: &mut Workbench, mut effects: Vec<Effect>, messages: &Receiver<Message>) -> Result<()> {
        let mut acknowledgement = None;
        let mut editor_is_coming = false;
        loop {
            for effect in effects {
                editor_is_coming |= matches!(effect, Effect::Work(Task::Locate(..)));
                match self.perform(effect) {
                    Ok(true) => {}
                    Ok(false) => return Ok(()),
                    Err(error) => workbench.warn(error.to_string()),
                }
            }
            // Dropping the acknowledgement lets input be read again. That must wait while an editor is about to open.
            editor_is_coming &= workbench.is_busy();
            acknowledgement.take_if(|_| !editor_is_coming);
            if self.screen.draw(|frame| workbench.draw(frame)).is_err() && !io::stdout().is_terminal() {
                return Ok(());
            }
            effects = match self.wait(messages) {
                Message::Stop => return Ok(()),
                Message::Reply(reply) => workbench.receive(*reply),
                Message::Input(events, sender) => {
                    acknowledgement = Some(sender);
                    events.into_iter().flat_map(|event| workbench.handle(event)).collect()
                }
            };
        }
    }

    fn wait(&self, messages: &Receiver<Message>) -> Message {
        loop {
            match messages.recv_timeout(HEARTBEAT) {
                Ok(message) => return message,
                Err(RecvTimeoutError::Timeout) if io::stdout().is_terminal() && self.tasks.send(Task::Poll).is_ok() => {
                }
                Err(_) => return Message::Stop,
            }
        }
    }

    /// Carries out an effect, and returns whether the workbench goes on running.
    fn perform(&mut self, effect: Effect) -> io::Result<bool> {
        match effect {
            Effect::Work(task) => return Ok(self.tasks.send(task).is_ok()),
            Effect::Compute(compute) => return Ok(self.computations.send(compute).is_ok()),
            Effect::Sync(sync) => {
                let replies = self.replies.clone();
                thread::spawn(move || send_reply(&replies, sync()));
            }
            Effect::StartErrand(arguments) => {
                let replies = self.replies.clone();
                let tell = move |news| send_reply(&replies, Reply::Errand(news));
                match ErrandProcess::start(&arguments, tell.clone()) {
                    Ok(process) => self.errand = Some(process),
                    Err(error) => {
                        tell(ErrandNews::Ended { code: None, output: String::new(), errors: error.to_string() })
                    }
                }
            }
            Effect::CancelErrand => self.errand.iter_mut().for_each(ErrandProcess::cancel),
            Effect::Copy(text) => self.screen.copy(&text)?,
            Effect::Browse(url) => {
                if terminal::browse(&url).is_err() {
                    self.screen.copy(&url)?;
                    return Err(io::Error::other(format!("No browser could be started, so {url} was copied instead")));
                }
            }
            Effect::Edit(file, line) => self.screen.edit(&file, line)?,
            Effect::Redraw => self.screen.forget()?,
            Effect::Suspend => self.screen.suspend()?,
            Effect::Quit => return Ok(false),
        }
        Ok(true)
    }
}

fn send_reply(replies: &Sender<Message>, reply: Reply) {
    // Sending fails only once the workbench has closed, and then nobody waits for the reply.
    replies.send(Message::Reply(Box::new(reply))).ok();
}

/// Starts a thread that answers requests until their sender is dropped.
fn serve<T: Send + 'static>(
    replies: &Sender<Message>,
    mut answer: impl FnMut(T) -> Vec<Reply> + Send + 'static,
) -> (Sender<T>, thread::JoinHandle<()>) {
    let (sender, requests) = mpsc::channel();
    let replies = replies.clone();
    let serving = thread::spawn(move || {
        for reply in requests.iter().flat_map(&mut answer) {
            send_reply(&replies, reply);
        }
    });
    (sender, serving)
}

fn read_input(messages: &Sender<Message>) {
    let read = || -> io::Result<Vec<Event>> {
        let mut events = vec![event::read()?];
        while event::poll(Duration::ZERO)? {
            events.push(event::read()?);
        }
        Ok(events)
    };
    while let Ok(events) = read() {
        let (sender, acknowledged) = mpsc::channel();
        if messages.send(Message::Input(events, sender)).is_err() {
            return;
        }
        // Nothing is ever sent here. The wait ends, with an error, when the other end is dropped.
        acknowledged.recv().ok();
    }
    // The terminal is gone. If this cannot be sent, the workbench has stopped already.
    messages.send(Message::Stop).ok();
}

#[cfg(unix)]
fn watch_signals(messages: Sender<Message>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    thread::spawn(move || {
        // The workbench gets Ctrl-C as a key. As a signal, it was typed in the editor and is meant for the editor.
        let mut stop_signals = signals.forever().filter(|&signal| signal != SIGINT || !terminal::is_lent());
        stop_signals.try_for_each(|_| messages.send(Message::Stop))
    });
    Ok(())
}

#[cfg(not(unix))]
fn watch_signals(_: Sender<Message>) -> io::Result<()> {
    Ok(())
}

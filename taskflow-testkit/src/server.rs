use std::collections::VecDeque;
use std::io::{self, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::{Reply, Request};

/// Long enough for a busy machine; it only turns a hung test into a failed one.
const PATIENCE: Duration = Duration::from_mins(1);

/// An HTTP server on a free loopback port. It records every request, and stops when dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

struct Shared {
    handler: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    arrived: Condvar,
    stopping: AtomicBool,
}

impl Server {
    /// Answers each request with the handler, on a thread of its own.
    pub fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start_on(Ipv4Addr::LOCALHOST, handler)
    }

    /// Like [`Server::start`], on another `127.x` address, to stand for another host.
    pub fn start_on(ip: Ipv4Addr, handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        assert!(ip.is_loopback(), "{ip} is not a loopback address");
        let listener = TcpListener::bind((ip, 0)).expect("a free loopback port");
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            requests: Mutex::default(),
            arrived: Condvar::new(),
            stopping: AtomicBool::new(false),
        });
        let accepting = Arc::clone(&shared);
        let acceptor = Some(thread::spawn(move || accepting.accept(&listener)));
        Self { address, shared, acceptor }
    }

    /// Gives these replies in order, and then repeats the last.
    pub fn scripted(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Mutex::new(VecDeque::from_iter(replies));
        Self::start(move |_| {
            let mut replies = replies.lock().unwrap();
            let next = if replies.len() > 1 { replies.pop_front() } else { replies.front().cloned() };
            next.expect("at least one scripted reply")
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `http://ADDRESS` followed by `path`.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// The requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// Blocks until the `nth` request (from 1) has arrived, and returns it.
    pub fn wait_for(&self, nth: usize) -> Request {
        let requests = self.shared.requests.lock().unwrap();
        let waited = self.shared.arrived.wait_timeout_while(requests, PATIENCE, |seen| seen.len() < nth);
        let request = waited.unwrap().0.get(nth - 1).cloned();
        request.expect("the awaited request arrives")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.stopping.store(true, Ordering::SeqCst);
        let woken = TcpStream::connect(self.address).is_ok();
        if let Some(acceptor) = self.acceptor.take().filter(|_| woken) {
            let _ = acceptor.join();
        }
    }
}

impl Shared {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for stream in listener.incoming().flatten() {
            if self.stopping.load(Ordering::SeqCst) {
                return;
            }
            let shared = Arc::clone(&self);
            thread::spawn(move || shared.answer(&stream));
        }
    }

    fn answer(&self, stream: &TcpStream) -> io::Result<()> {
        let request = Request::read_from(BufReader::new(stream))?;
        self.requests.lock().unwrap().push(request.clone());
        self.arrived.notify_all();
        (self.handler)(&request).write_to(stream)
    }
}

/// A loopback address that refuses every connection.
pub fn refused_address() -> SocketAddr {
    // The client's end of a connection holds its port, so no other server can be given it.
    static HELD: LazyLock<(TcpStream, TcpListener)> = LazyLock::new(|| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free loopback port");
        (TcpStream::connect(listener.local_addr().unwrap()).unwrap(), listener)
    });
    HELD.0.local_addr().unwrap()
}

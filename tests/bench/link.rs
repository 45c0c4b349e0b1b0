//! A slow network between a client and the PostgreSQL server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub fn server() -> String {
    std::env::var("CRUMBFS_BENCH_POSTGRES").expect("run this through tests/bench.sh")
}

/// The server's URL through a relay on loopback that adds the round trip.
pub fn behind_delay(server: &str, round_trip: Duration) -> String {
    let address = server.split(['@', '/']).find(|part| part.starts_with("127.0.0.1:")).unwrap().to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = server.replace(&address, &listener.local_addr().unwrap().to_string());
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = TcpStream::connect(&address).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap(), round_trip / 2);
            carry(far, near, round_trip / 2);
        }
    });
    url
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (send, receive) = mpsc::channel::<(Instant, Vec<u8>)>();
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let _ = send.send((Instant::now() + delay, buffer[..size].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in receive {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&bytes);
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

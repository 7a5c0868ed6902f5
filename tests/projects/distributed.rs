//! `pilaster-cc` under distcc and ccache.

use super::module;
use crate::sandbox::Sandbox;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Child;
use std::time::Duration;

/// A distcc server on the loopback address, which serves only that address.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(sandbox: &Sandbox, name: &str) -> Self {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr()).unwrap().port();
        let script = format!(
            "DISTCC_CMDLIST=$PWD/compilers exec distccd --daemon --no-detach --no-fork --listen 127.0.0.1 \
             --allow 127.0.0.1/32 --port {port} --log-level info --log-file $PWD/{name}.log"
        );
        sandbox.script(&format!("touch {name}.log; chmod a+w {name}.log"));
        let server = Self { process: sandbox.shell(&script).spawn().unwrap(), port };
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(50));
            sandbox.read(&format!("{name}.log")).contains("listening on")
        };
        assert!((0..600).any(is_up), "{}", sandbox.read(&format!("{name}.log")));
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn project() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for number in 0..3 {
        sandbox.write(
            &format!("c{number}.c"),
            format!("#include <stdio.h>\nvoid c{number}(void) {{ puts(\"{number}\"); }}\n"),
        );
        sandbox.write(&format!("ir{number}.i"), module(number));
    }
    // Started by root, a server becomes another user, who must be able to reach the program.
    sandbox.script("chmod a+rx .; mkdir bin state; cp $(command -v pilaster) bin; bin/pilaster install-links");
    sandbox.script("mkdir local; for file in *.c *.i; do pilaster-cc -O2 -c $file -o local/$file.o; done");
    sandbox
}

#[test]
#[ignore = "needs LLVM and distcc"]
fn remote_objects_equal_local_ones_even_when_a_server_stops() {
    let sandbox = project();
    sandbox.write("compilers", format!("{}\n", sandbox.path("bin/pilaster-cc").display()));
    let (first, second) = (Server::start(&sandbox, "first"), Server::start(&sandbox, "second"));
    let hosts = format!("127.0.0.1:{}/1 127.0.0.1:{}/1", first.port, second.port);
    let build = |files: &str| {
        sandbox.script(&format!(
            "export DISTCC_HOSTS='{hosts}' DISTCC_DIR=$PWD/state
             for file in {files}; do distcc pilaster-cc -O2 -c $file -o $file.o; cmp $file.o local/$file.o; done"
        ))
    };
    let compiled = |name: &str| sandbox.read(&format!("{name}.log")).matches("COMPILE_OK").count();
    build("c0.c ir0.i c1.c");
    assert!(compiled("first") >= 2, "{}", sandbox.read("first.log"));
    drop(first);
    build("ir1.i c2.c ir2.i");
    assert!(compiled("second") >= 1, "{}", sandbox.read("second.log"));
}

#[test]
#[ignore = "needs LLVM and ccache"]
fn ccache_hits_for_c_and_for_ir() {
    let statistics = project().script(
        "export CCACHE_DIR=$PWD/ccache
         for file in c0.c ir0.i c0.c ir0.i; do ccache pilaster-cc -O2 -c $file -o out.o; cmp out.o local/$file.o; done
         ccache --print-stats",
    );
    assert!(statistics.contains("direct_cache_hit\t2\n"), "{statistics}");
}

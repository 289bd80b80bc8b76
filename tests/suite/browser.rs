//! A headless Chromium with one tab, driven by its DevTools protocol over a pipe. It opens no socket.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

#[rustfmt::skip]
const FLAGS: [&str; 11] = [
    "--headless", "--remote-debugging-pipe", "--window-size=1400,1000", "--disable-gpu", "--disable-quic",
    "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
];

pub struct Browser {
    process: Child,
    messages: Receiver<Value>,
    requests: u64,
    /// Null until the tab is open.
    session: Value,
    /// Uncaught exceptions, dialogs, and what the browser has refused or failed to load.
    pub complaints: Vec<String>,
    _profile: tempfile::TempDir,
}

impl Browser {
    /// `None` if Chromium is not installed and tests may be skipped. `CHROMIUM` names another program.
    pub fn start() -> Option<Browser> {
        let Ok(program) = which::which(std::env::var_os("CHROMIUM").unwrap_or_else(|| "chromium".into())) else {
            crate::support::skip("chromium is not installed");
            return None;
        };
        let profile = tempfile::tempdir().unwrap();
        // The protocol's pipes are the descriptors 3 and 4.
        let mut process = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#, "sh"])
            .arg(program)
            .args(FLAGS)
            .arg(format!("--user-data-dir={}", profile.path().display()))
            // Chromium refuses to start its sandbox for root.
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (BufReader::new(process.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.split(0).try_for_each(|message| sender.send(serde_json::from_slice(&message.ok()?).ok()?).ok())
        });
        let mut browser =
            Browser { process, messages, requests: 0, session: Value::Null, complaints: Vec::new(), _profile: profile };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        browser.session =
            browser.call("Target.attachToTarget", json!({ "targetId": tab, "flatten": true }))["sessionId"].take();
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    /// The result, which is null after an error.
    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.requests += 1;
        let mut request = json!({ "id": self.requests, "method": method, "params": parameters });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_ref().unwrap().write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect("the browser answers");
            match message["method"].as_str() {
                Some("Runtime.exceptionThrown" | "Log.entryAdded") => self.complaints.push(message.to_string()),
                Some("Page.javascriptDialogOpening") => panic!("the page opened a dialog: {message}"),
                _ if message["id"] == self.requests => return message["result"].take(),
                _ => {}
            }
        }
    }

    pub fn evaluate(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({ "expression": script, "returnByValue": true }))["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_until(&mut self, condition: &str) {
        let start = Instant::now();
        while self.evaluate(&format!("document.readyState === 'complete' && Boolean({condition})")) != true {
            assert!(start.elapsed() < PATIENCE, "never true: {condition}\n{:?}", self.complaints);
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Does something that loads another page, and waits for that.
    pub fn leave(&mut self, action: impl FnOnce(&mut Browser)) {
        self.evaluate("window.isLeft = true");
        action(self);
        self.wait_until("!window.isLeft");
    }

    pub fn open(&mut self, path: &Path) {
        self.leave(|browser| {
            drop(browser.call("Page.navigate", json!({ "url": format!("file://{}", path.display()) })))
        });
    }

    /// The text of each element that a CSS selector matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!("[...document.querySelectorAll({})].map((each) => each.textContent)", json!(selector));
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    /// Clicks with the mouse, so the element must be visible and uncovered.
    pub fn click(&mut self, selector: &str) {
        let center = self.evaluate(&format!(
            "{{ const element = document.querySelector({}); element.scrollIntoView({{ block: 'center' }});
                const box = element.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }}",
            json!(selector)
        ));
        assert!(center.is_array(), "nothing is shown for {selector}");
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": center[0], "y": center[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over the text of a field, and presses Enter.
    pub fn enter(&mut self, selector: &str, text: &str) {
        self.evaluate(&format!(
            "{{ const field = document.querySelector({}); field.focus(); field.select() }}",
            json!(selector)
        ));
        self.call("Input.insertText", json!({ "text": text }));
        self.call("Input.dispatchKeyEvent", json!({ "type": "keyDown", "key": "Enter", "text": "\r" }));
    }
}

impl Drop for Browser {
    /// Chromium ends, with all its processes, when its pipe closes.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

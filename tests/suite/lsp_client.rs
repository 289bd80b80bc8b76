//! An editor's side of the language server protocol, for one `irkit lsp`.

use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::IRKIT;

pub const URI: &str = "file:///project/main.ll";

pub struct Editor {
    server: Child,
    input: ChildStdin,
    messages: Receiver<Message>,
    /// The parameters of the diagnostics that came while a reply was awaited.
    published: Vec<Value>,
    requests: i32,
    version: i64,
    /// The server's answer to `initialize`.
    pub capabilities: Value,
}

/// The position of the first `needle` in a text, in UTF-16 units.
pub fn position(text: &str, needle: &str) -> Value {
    let before = &text[..text.find(needle).unwrap_or_else(|| panic!("no {needle:?} in the text"))];
    let line = before.rsplit('\n').next().unwrap();
    json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
}

/// The offset of a position in UTF-16 units.
pub fn offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    start + String::from_utf16(&text[start..].encode_utf16().take(character).collect::<Vec<_>>()).unwrap().len()
}

/// A range as its line, counted from 1, and the text that it covers.
pub fn covered(text: &str, range: &Value) -> String {
    let line = range["start"]["line"].as_u64().unwrap() + 1;
    format!("{line}:{}", &text[offset(text, &range["start"])..offset(text, &range["end"])])
}

impl Editor {
    /// A server that has not been sent anything.
    pub fn start() -> Editor {
        let mut server = Command::new(IRKIT).arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| Message::read(&mut output).ok()?).try_for_each(|message| sender.send(message).ok())
        });
        Editor { server, input, messages, published: Vec::new(), requests: 0, version: 0, capabilities: Value::Null }
    }

    pub fn initialized(parameters: Value) -> Editor {
        let mut editor = Editor::start();
        editor.capabilities = editor.request("initialize", parameters).unwrap()["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    /// A server that has `text` open as [`URI`].
    pub fn with(text: &str) -> Editor {
        let mut editor = Editor::initialized(json!({ "capabilities": {} }));
        editor.open(URI, text);
        editor
    }

    pub fn open(&mut self, uri: &str, text: &str) {
        self.version += 1;
        let document = json!({ "uri": uri, "languageId": "llvm", "version": self.version, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn change(&mut self, change: Value) {
        self.version += 1;
        let document = json!({ "uri": URI, "version": self.version });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    }

    pub fn notify(&mut self, method: &str, parameters: Value) {
        Message::from(Notification::new(method.into(), parameters)).write(&mut self.input).unwrap();
    }

    /// The next message, unless it is a list of diagnostics, which is kept.
    fn receive(&mut self) -> Option<Message> {
        match self.messages.recv_timeout(Duration::from_secs(120)).expect("the server answers") {
            Message::Notification(notice) if notice.method == "textDocument/publishDiagnostics" => {
                self.published.push(notice.params);
                None
            }
            other => Some(other),
        }
    }

    /// The result, or the error's code and message.
    pub fn request(&mut self, method: &str, parameters: Value) -> Result<Value, (i64, String)> {
        self.requests += 1;
        Message::from(Request::new(self.requests.into(), method.into(), parameters)).write(&mut self.input).unwrap();
        let mut reply = serde_json::to_value(std::iter::repeat_with(|| self.receive()).flatten().next()).unwrap();
        assert_eq!(reply["id"], self.requests);
        match reply["error"]["code"].as_i64() {
            Some(code) => Err((code, reply["error"]["message"].as_str().unwrap().into())),
            None => Ok(reply["result"].take()),
        }
    }

    /// A request about [`URI`].
    pub fn ask(&mut self, method: &str, mut parameters: Value) -> Result<Value, (i64, String)> {
        parameters["textDocument"] = json!({ "uri": URI });
        self.request(&format!("textDocument/{method}"), parameters)
    }

    /// The diagnostics of the latest version.
    pub fn diagnostics(&mut self) -> Vec<Value> {
        while self.published.last().is_none_or(|last| last["version"] != self.version) {
            assert!(self.receive().is_none());
        }
        self.published.last().unwrap()["diagnostics"].as_array().unwrap().clone()
    }

    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

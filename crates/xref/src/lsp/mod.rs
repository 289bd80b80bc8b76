//! The language server: the protocol's life cycle, and the table of requests.
//!
//! Requests are answered in order from each document's outline, which an edit updates in place. Only diagnostics and
//! the type of an instruction come from the real parser.

mod completion;
mod diagnostics;
mod document;
mod navigation;
mod symbols;
mod tokens;

use std::io::{self, BufRead, ErrorKind, Write};
use std::sync::{Mutex, mpsc};

use anyhow::{Context, Result, ensure};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::outline::MAX_TEXT_BYTES;
use diagnostics::Job;
use document::{Change, Document, Encoding, Extent};
use navigation::Cursor;
use symbols::Workspace;

/// The parser limits its depth for a stack of a main thread's size.
const STACK_BYTES: usize = 16 << 20;

pub struct Problem {
    pub offset: usize,
    pub message: String,
    pub is_warning: bool,
}

/// What the server needs to know from the rest of irkit.
pub trait Compiler: Sync {
    /// What the parser and the verifier object to.
    fn check(&self, text: &[u8]) -> Vec<Problem>;
    /// The type of the instruction that starts at an offset, if the text can be read that far.
    fn result_type(&self, text: &[u8], offset: usize) -> Option<String>;
    fn attribute_names(&self) -> Vec<&'static str>;
    fn intrinsic_names(&self) -> Vec<&'static str>;
}

/// Messages are serialized here and not by `lsp_server`, whose tree of values would take 32 bytes for each of the ten
/// million numbers in a large file's semantic tokens.
struct Output(Mutex<Box<dyn Write + Send>>);

#[derive(Serialize)]
struct Reply<'a, T> {
    jsonrpc: &'static str,
    id: &'a RequestId,
    result: T,
}

impl Output {
    /// A client that has gone has also closed the input, which ends the server.
    fn send(&self, message: &impl Serialize) {
        let body = serde_json::to_vec(message).expect("messages have only strings as keys");
        let mut out = self.0.lock().expect("no writer panics");
        let _ = write!(out, "Content-Length: {}\r\n\r\n", body.len())
            .and_then(|()| out.write_all(&body))
            .and_then(|()| out.flush());
    }

    fn reply(&self, id: &RequestId, result: impl Serialize) {
        self.send(&Reply { jsonrpc: "2.0", id, result });
    }

    fn refuse(&self, id: Option<&RequestId>, code: ErrorCode, message: &str) {
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code as i32, "message": message } }));
    }
}

/// The next message, or `None` after `exit` or at the end of the input.
fn receive(input: &mut impl BufRead, output: &Output) -> io::Result<Option<Message>> {
    loop {
        match Message::read(input) {
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                output.refuse(None, ErrorCode::ParseError, &error.to_string());
            }
            Ok(Some(Message::Notification(notification))) if notification.method == "exit" => return Ok(None),
            other => return other,
        }
    }
}

/// Serves one client. Tells whether it asked for a shutdown before it left.
pub fn serve(input: &mut impl BufRead, output: Box<dyn Write + Send>, compiler: &dyn Compiler) -> io::Result<bool> {
    let output = &Output(Mutex::new(output));
    let start = loop {
        match receive(input, output)? {
            None => return Ok(false),
            Some(Message::Request(request)) if request.method == "initialize" => break request,
            Some(Message::Request(request)) => {
                output.refuse(Some(&request.id), ErrorCode::ServerNotInitialized, "initialize must come first");
            }
            Some(_) => {}
        }
    };
    let (jobs, waiting) = mpsc::channel();
    std::thread::scope(|scope| {
        let mut server = Server::new(&start.params, compiler, output, jobs);
        let encoding = server.encoding;
        let publish = move || diagnostics::publish(&waiting, compiler, encoding, output);
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, publish)?;
        output.reply(&start.id, server.introduction());
        while let Some(message) = receive(input, output)? {
            match message {
                Message::Request(request) => server.request(&request),
                Message::Notification(Notification { method, params }) => {
                    server.notice(&method, params).unwrap_or_else(|error| eprintln!("irkit lsp: {method}: {error:#}"));
                }
                Message::Response(_) => {}
            }
        }
        Ok(server.is_shut_down)
    })
}

fn field<T: DeserializeOwned>(params: &Value, path: &str) -> serde_json::Result<T> {
    let missing = || serde::de::Error::custom(format!("the parameter {path} is missing"));
    T::deserialize(params.pointer(path).ok_or_else(missing)?)
}

fn folder_paths(folders: &Value) -> impl Iterator<Item = std::path::PathBuf> {
    folders.as_array().into_iter().flatten().filter_map(|folder| symbols::path_of(folder["uri"].as_str()?))
}

struct Server<'a> {
    compiler: &'a dyn Compiler,
    output: &'a Output,
    jobs: mpsc::Sender<Job>,
    /// By URI.
    documents: FxHashMap<String, Document>,
    workspace: Workspace,
    encoding: Encoding,
    takes_symbol_trees: bool,
    is_shut_down: bool,
}

impl<'a> Server<'a> {
    fn new(params: &Value, compiler: &'a dyn Compiler, output: &'a Output, jobs: mpsc::Sender<Job>) -> Self {
        let capabilities = &params["capabilities"];
        let offers_utf8 =
            capabilities["general"]["positionEncodings"].as_array().is_some_and(|all| all.contains(&"utf-8".into()));
        let mut workspace = Workspace::default();
        workspace.folders.extend(folder_paths(&params["workspaceFolders"]));
        if workspace.folders.is_empty() {
            workspace.folders.extend(params["rootUri"].as_str().and_then(symbols::path_of));
        }
        Server {
            compiler,
            output,
            jobs,
            documents: FxHashMap::default(),
            workspace,
            encoding: if offers_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            takes_symbol_trees: capabilities["textDocument"]["documentSymbol"]["hierarchicalDocumentSymbolSupport"]
                == true,
            is_shut_down: false,
        }
    }

    fn introduction(&self) -> Value {
        let legend = json!({ "tokenTypes": tokens::TYPES, "tokenModifiers": tokens::MODIFIERS });
        json!({
            "serverInfo": { "name": "irkit", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": if self.encoding == Encoding::Utf8 { "utf-8" } else { "utf-16" },
                "textDocumentSync": { "openClose": true, "change": 2 },
                "definitionProvider": true,
                "referencesProvider": true,
                "documentHighlightProvider": true,
                "hoverProvider": true,
                "documentSymbolProvider": true,
                "workspaceSymbolProvider": true,
                "renameProvider": { "prepareProvider": true },
                "completionProvider": { "triggerCharacters": ["@", "%", "!", "#"] },
                "semanticTokensProvider": { "legend": legend, "full": true, "range": true },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }

    fn notice(&mut self, method: &str, mut params: Value) -> Result<()> {
        if method == "workspace/didChangeWorkspaceFolders" {
            let removed: Vec<_> = folder_paths(&params["event"]["removed"]).collect();
            self.workspace.folders.retain(|folder| !removed.contains(folder));
            self.workspace.folders.extend(folder_paths(&params["event"]["added"]));
        }
        let Ok(uri) = field::<String>(&params, "/textDocument/uri") else { return Ok(()) };
        let version = params["textDocument"]["version"].as_i64().unwrap_or(0);
        let mut take = |path: &str| params.pointer_mut(path).map(Value::take).unwrap_or_default();
        match method {
            "textDocument/didOpen" => {
                let text: String = serde_json::from_value(take("/textDocument/text"))?;
                ensure!(text.len() <= MAX_TEXT_BYTES, "{uri} is larger than 4 GiB");
                self.documents.insert(uri.clone(), Document::new(text.into_bytes(), version, self.encoding));
            }
            "textDocument/didChange" => {
                let document = self.documents.get_mut(&uri).with_context(|| format!("{uri} is not open"))?;
                for change in serde_json::from_value::<Vec<Change>>(take("/contentChanges"))? {
                    ensure!(document.text.bytes.len() + change.text.len() <= MAX_TEXT_BYTES, "{uri} grows past 4 GiB");
                    document.apply(&change);
                }
                document.version = version;
            }
            "textDocument/didClose" => drop(self.documents.remove(&uri)),
            _ => return Ok(()),
        }
        let state = self.documents.get(&uri).map(|document| (document.version, document.text.bytes.clone()));
        self.jobs.send(Job { uri, state }).ok().context("the checking thread has ended")
    }

    fn request(&mut self, request: &Request) {
        let refuse = |code, message: &str| self.output.refuse(Some(&request.id), code, message);
        if self.is_shut_down {
            return refuse(ErrorCode::InvalidRequest, "the server has been shut down");
        }
        let output = self.output;
        let (code, message) = match self.answer(request) {
            Ok(true) => return,
            Ok(false) => (ErrorCode::MethodNotFound, format!("irkit does not offer {}", request.method)),
            Err(error) if error.is::<serde_json::Error>() => (ErrorCode::InvalidParams, error.to_string()),
            Err(error) => (ErrorCode::RequestFailed, error.to_string()),
        };
        output.refuse(Some(&request.id), code, &message);
    }

    /// Replies, unless the method is unknown or fails. Tells whether it is known.
    fn answer(&mut self, Request { id, method, params }: &Request) -> Result<bool> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let document = || self.documents.get(uri).with_context(|| format!("'{uri}' is not open"));
        let cursor = || -> Result<Option<Cursor>> { Ok(Cursor::at(document()?, field(params, "/position")?)) };
        let location = |range: Extent| json!({ "uri": uri, "range": range });
        let result: Value = match method.strip_prefix("textDocument/").unwrap_or(method) {
            "shutdown" => {
                self.is_shut_down = true;
                Value::Null
            }
            "workspace/symbol" => {
                self.workspace.symbols(&self.documents, self.encoding, &field::<String>(params, "/query")?).into()
            }
            "definition" => cursor()?.map_or(Value::Null, |cursor| {
                let mut found = Vec::new();
                if cursor.is_on_declaration() {
                    let name = String::from_utf8_lossy(&cursor.entity.name);
                    found = self.workspace.exports(&self.documents, self.encoding, &name);
                }
                if found.is_empty() {
                    found.extend(cursor.definition().map(|range| location(cursor.document.text.extent(range))));
                }
                found.into()
            }),
            "references" => cursor()?.map_or(Value::Null, |cursor| {
                let others = self.workspace.sharing(&self.documents, uri, &cursor);
                let in_file = |(uri, cursor): (&str, Cursor)| {
                    let found = cursor.occurrences(params["context"]["includeDeclaration"] == true).into_iter();
                    found
                        .map(|symbol| json!({ "uri": uri, "range": cursor.document.extent_of(symbol) }))
                        .collect::<Vec<_>>()
                };
                cursor.with_others(uri, &others).into_iter().flat_map(in_file).collect()
            }),
            "documentHighlight" => cursor()?.map_or(Value::Null, |cursor| {
                let highlight = |symbol| json!({ "range": cursor.document.extent_of(symbol) });
                cursor.occurrences(true).into_iter().map(highlight).collect()
            }),
            "hover" => cursor()?.and_then(|cursor| cursor.hover(self.compiler)).into(),
            "prepareRename" => match cursor()? {
                Some(cursor) => json!(cursor.document.text.extent(cursor.prepare_rename()?)),
                None => Value::Null,
            },
            "rename" => {
                let (cursor, name) =
                    (cursor()?.context("there is no symbol here")?, field::<String>(params, "/newName")?);
                let (others, mut changes) = (self.workspace.sharing(&self.documents, uri, &cursor), json!({}));
                for (file, cursor) in cursor.with_others(uri, &others) {
                    let edits = cursor.rename(&name);
                    changes[file] =
                        edits.map_err(|why| if file == uri { why } else { anyhow::anyhow!("{why} in {file}") })?.into();
                }
                json!({ "changes": changes })
            }
            "completion" => completion::complete(document()?, field(params, "/position")?, self.compiler),
            "documentSymbol" => symbols::of_document(document()?, uri, self.takes_symbol_trees).into(),
            name @ ("semanticTokens/full" | "semanticTokens/range") => {
                let (document, mut range) = (document()?, 0..usize::MAX);
                if name.ends_with("range") {
                    let Extent { start, end } = field(params, "/range")?;
                    range = document.text.offset(start)..document.text.offset(end);
                }
                self.output.reply(id, tokens::of_range(document, range));
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.output.reply(id, result);
        Ok(true)
    }
}

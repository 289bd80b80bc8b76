//! The objects that clients hold: a graph with stable addresses, use lists and edits in place.
//!
//! A context owns its types, constants, attributes, metadata and modules. A module owns its globals, a function its
//! blocks, and a block its instructions. What is in no list belongs to the context, so disposing of a context frees
//! everything. Nothing here holds an id that `irkit-ir` interns, and nothing has to be valid IR.

mod attribute;
mod block;
mod builder;
mod constant;
mod context;
mod debug_builder;
pub mod fold;
mod global;
mod instruction;
mod layout;
mod metadata;
mod module;
mod name;
mod opcodes;
mod record;
mod types;
mod value;

pub use attribute::{Attribute, AttributeData, Attributes, Payload};
pub use block::{Block, BlockData};
pub use builder::{Builder, Bundle, BundleData, Call, Position};
pub use constant::{Assembly, Constant, Expression, from_host_bytes, to_host_bytes};
pub use context::{Context, Diagnostic};
pub use debug_builder::{DebugBuilder, NewNode};
pub use global::{Global, GlobalKind, Properties};
pub use instruction::{Detail, Instruction};
pub use layout::{TargetData, TargetDataText};
pub use metadata::{Attachments, Content, DEBUG_KIND, Field, Metadata, Storage};
pub use module::{Comdat, Module, NamedMetadata};
pub use name::Name;
pub use record::Record;
pub use types::{Shape, Type};
pub use value::{Chain, Kind, Use, Value};

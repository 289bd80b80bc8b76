//! The intermediate representation: types, constants, functions and modules, with their builder, verifier and
//! control-flow analyses. Internal to irkit, with no stable API.
//!
//! [`Type`], [`Symbol`], [`AttrSet`], [`AttrList`] and [`CallSite`] are immutable values, interned for the whole
//! process. Constants and metadata belong to a [`Module`] and grow through `&self`. So many threads can each build or
//! rewrite a [`Body`] against one `&Module`. The price is that the *numbers* of interned things depend on scheduling:
//! they have no `Ord`, and no output may depend on the iteration order of a table keyed by them. A static that holds
//! one must be a [`recycling::Lasting`].

pub mod analysis;
mod apint;
mod attributes;
mod body;
mod builder;
mod call;
mod constants;
mod data_layout;
pub mod entity;
mod gep;
mod global;
mod instruction;
mod intern;
pub mod intrinsics;
mod keywords;
pub mod metadata;
mod module;
mod numbers;
pub mod recycling;
mod types;
mod typing;
mod value;
pub mod verify;

pub use apint::ApInt;
pub use attributes::{AttrKind, AttrList, AttrPayload, AttrPlaces, AttrSet, AttrValue, MemoryEffects, ModRef};
pub use body::{
    Body, DebugRecord, DebugRecordKind, InstData, MetadataOperand, Places, Position, Remains, SourceLocation,
};
pub use builder::Builder;
pub use call::{Bundle, Call, CallSite, CallSiteData, CallingConv, TailKind};
pub use constants::{Constant, ConstantExpr, Constants, InlineAsm};
pub use data_layout::{Align, DataLayout, Mangling, StructLayout};
pub use gep::GepStep;
pub use global::*;
pub use instruction::*;
pub use intern::Symbol;
pub use intrinsics::Intrinsic;
pub use metadata::{Attachment, Field, FieldName, Metadata, Node, NodeId, NodeKind};
pub use module::{Callee, Module};
pub use numbers::Numbers;
pub use types::{FloatKind, FunctionType, StructType, TargetType, Type, TypeKind};
pub use value::{Block, ConstantId, GlobalId, Inst, MetadataOperandId, Value, ValueKind};

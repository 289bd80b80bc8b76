//! The C API's declarations as plain Rust, which is what cbindgen reads.
//!
//! `irkit-capi` declares them in macros and with types of its own, such as `Out<Module>` and `bool`. Here each becomes
//! what it is to C, such as `*mut LLVMModuleRef` and `LLVMBool`.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result};
use syn::parse::{Parse, ParseStream};
use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Ident, Item, ItemEnum, ItemFn, LitStr, PathArguments, Token, Type, parse_quote};

const TARGET_PARTS: [&str; 7] =
    ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser", "Disassembler", "TargetMCA"];

pub struct Function {
    /// Without `.h`.
    pub header: String,
    pub item: ItemFn,
}

#[derive(Default)]
pub struct Declarations {
    /// Types and constants.
    pub types: Vec<Item>,
    pub functions: Vec<Function>,
    /// The name in C of each handle.
    handles: HashMap<Ident, Ident>,
}

/// Parses `T` until the input ends.
fn all<T: Parse>(input: ParseStream) -> syn::Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

/// `in "Header";` and then functions.
fn header_and_functions(input: ParseStream) -> syn::Result<(String, Vec<ItemFn>)> {
    let (_, header, _): (Token![in], LitStr, Token![;]) = (input.parse()?, input.parse()?, input.parse()?);
    Ok((header.value(), all(input)?))
}

/// `path::Name => NameInC(Tag);`
struct Handle(Ident, Ident, Ident);

impl Parse for Handle {
    fn parse(input: ParseStream) -> syn::Result<Handle> {
        let (mut path, _, name): (syn::Path, Token![=>], Ident) = (input.parse()?, input.parse()?, input.parse()?);
        let tag;
        syn::parenthesized!(tag in input);
        input.parse::<Token![;]>()?;
        Ok(Handle(path.segments.pop().expect("a path has a part").into_value().ident, name, tag.parse()?))
    }
}

impl Declarations {
    pub fn read(sources: &Path) -> Result<Declarations> {
        let mut paths =
            std::fs::read_dir(sources.join("api"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.sort();
        let mut declarations = Declarations {
            types: vec![parse_quote!(
                pub type LLVMBool = c_int;
            )],
            ..Declarations::default()
        };
        for path in
            ["abi/handles.rs", "abi/enums.rs", "abi/records.rs"].map(|name| sources.join(name)).iter().chain(&paths)
        {
            let mut read = || -> Result<()> {
                let items = syn::parse_file(&std::fs::read_to_string(path)?)?.items;
                Ok(items.into_iter().try_for_each(|item| declarations.add(item, path.ends_with("records.rs")))?)
            };
            read().with_context(|| format!("cannot read the declarations in '{}'", path.display()))?;
        }
        Ok(declarations)
    }

    fn add(&mut self, mut item: Item, is_for_c: bool) -> syn::Result<()> {
        let Item::Macro(syn::ItemMacro { mac, .. }) = &item else {
            if is_for_c && !matches!(item, Item::Use(_)) {
                self.visit_item_mut(&mut item);
                self.types.push(item);
            }
            return Ok(());
        };
        match mac.path.require_ident()?.to_string().as_str() {
            "api" => {
                let (header, functions) = mac.parse_body_with(header_and_functions)?;
                functions.into_iter().for_each(|function| self.add_function(&header, function));
            }
            "registrations" => {
                for target in mac.parse_body_with(all::<Ident>)? {
                    let names = TARGET_PARTS.map(|part| quote::format_ident!("LLVMInitialize{target}{part}"));
                    names.into_iter().for_each(|name| self.add_function("Target", parse_quote!(fn #name() {})));
                }
            }
            "enums" => {
                let enums = mac.parse_body_with(all::<ItemEnum>)?;
                self.types.extend(enums.into_iter().map(|item| -> Item { parse_quote!(#[repr(C)] pub #item) }));
            }
            "handles" => {
                for Handle(own, name, tag) in mac.parse_body_with(all)? {
                    self.types.extend([parse_quote!(pub struct #tag;), parse_quote!(pub type #name = *mut #tag;)]);
                    self.handles.insert(own, name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_function(&mut self, header: &str, ItemFn { attrs, mut sig, .. }: ItemFn) {
        self.visit_signature_mut(&mut sig);
        let item = parse_quote!(#(#attrs)* #[no_mangle] pub extern "C" #sig {});
        self.functions.push(Function { header: header.into(), item });
    }
}

impl VisitMut for Declarations {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let Type::Path(syn::TypePath { path, .. }) = &*ty else { return };
        let Some(last) = path.segments.last() else { return };
        let argument = match &last.arguments {
            PathArguments::AngleBracketed(list) if let Some(GenericArgument::Type(first)) = list.args.first() => {
                Some(first)
            }
            _ => None,
        };
        *ty = match (last.ident.to_string().as_str(), argument) {
            ("bool", _) => parse_quote!(LLVMBool),
            ("Str" | "Text", _) => parse_quote!(*const c_char),
            ("Message", _) => parse_quote!(*mut c_char),
            ("Out" | "Array", Some(element)) => parse_quote!(*mut #element),
            ("ConstArray", Some(element)) => parse_quote!(*const #element),
            ("Option" | "OrZero", Some(inner)) => inner.clone(),
            _ if let Some(name) = self.handles.get(&last.ident) => parse_quote!(#name),
            _ => return,
        };
    }

    fn visit_pat_ident_mut(&mut self, parameter: &mut syn::PatIdent) {
        parameter.ident = Ident::new(parameter.ident.to_string().trim_start_matches('_'), parameter.ident.span());
    }
}

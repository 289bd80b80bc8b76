//! The records of the module itself: its properties, comdats and globals.
//!
//! Each release added fields to the end of a global's record, so most are optional.

use irkit_ir::{
    Align, AttrKind, AttrList, CallingConv, CodeModel, Comdat, ComdatId, ComdatKind, DataLayout, DllStorage,
};
use irkit_ir::{
    Function, Global, GlobalId, GlobalKind, Module, Sanitizers, Symbol, TlsModel, Type, UnnamedAddr, Value,
};
use irkit_ir::{Variable, Visibility};
use rustc_hash::FxHashMap;

use super::attributes;
use super::tables::{Options, Slot, Tables};
use super::types::Hint;
use crate::codes::{LINKAGES_WITH_COMDAT, decode_linkage, module as code, name};
use crate::error::{Error, OrInvalid, Result, checked_name, invalid, require};
use crate::stream::{Fields, Records};

pub const X86_INTERRUPT: CallingConv = CallingConv(83);

/// The constants that globals hold, by number, in the order of [`Global::operands`]. They come later in the file.
pub struct Pending(Vec<(GlobalId, [Option<u64>; 3])>);

impl Pending {
    pub fn resolve(self, tables: &Tables, module: &mut Module) -> Result<()> {
        for (id, numbers) in self.0 {
            for (operand, number) in module[id].operands_mut().zip(numbers.into_iter().flatten()) {
                *operand = tables
                    .values
                    .get(number as usize)
                    .or_invalid("a global holds a constant that does not exist")?
                    .value;
            }
        }
        Ok(())
    }
}

pub fn read(
    tables: &mut Tables,
    module: &mut Module,
    records: &Records,
    names: &Records,
    strings: Option<&[u8]>,
) -> Result<Pending> {
    let version = read_properties(module, records, &tables.options)?;
    tables.relative_operands = version >= 1;
    let mut old_names = FxHashMap::default();
    for (code, mut fields) in names.iter().filter(|record| matches!(record.0, name::VALUE | name::FUNCTION)) {
        let number = fields.index()?;
        fields.take(usize::from(code == name::FUNCTION))?;
        old_names.insert(number, Symbol::new(checked_name(&fields.bytes())?));
    }
    let strings = (version >= 2).then(|| strings.unwrap_or_default());
    let mut globals = Globals {
        tables,
        module,
        strings,
        old_names,
        sections: Vec::new(),
        collectors: Vec::new(),
        pending: Vec::new(),
        implied: Vec::new(),
    };
    for (code, fields) in records.iter() {
        match code {
            code::SECTION => globals.sections.push(Symbol::new(fields.bytes())),
            code::GC => globals.collectors.push(Symbol::new(fields.bytes())),
            code::COMDAT => globals.comdat(fields)?,
            code::VARIABLE | code::FUNCTION | code::ALIAS | code::OLD_ALIAS | code::IFUNC => {
                globals.global(code, fields)?
            }
            _ => {}
        }
    }
    globals.add_implied_comdats();
    Ok(Pending(globals.pending))
}

/// Gives the version of the module's encoding.
fn read_properties(module: &mut Module, records: &Records, options: &Options) -> Result<u64> {
    let (mut version, mut layout) = (0, Vec::new());
    for (code, mut fields) in records.iter() {
        match code {
            code::VERSION => version = fields.next()?,
            code::TRIPLE => module.triple = Symbol::new(fields.bytes()),
            code::DATA_LAYOUT => layout = fields.bytes(),
            code::SOURCE_FILENAME => module.source_filename = Symbol::new(fields.bytes()),
            code::ASM => module.inline_asm = fields.bytes(),
            _ => {}
        }
    }
    require(version <= 2, "the module's version is unknown")?;
    if module.inline_asm.last().is_some_and(|&last| last != b'\n') {
        module.inline_asm.push(b'\n');
    }
    let mut layout = irkit_platform::upgrade_data_layout(&String::from_utf8_lossy(&layout), &module.triple.to_string());
    module.triple = options.triple.unwrap_or(module.triple);
    if layout.is_empty() && !options.keep_missing_layout {
        let triple = if module.triple.is_empty() { options.default_triple } else { module.triple };
        layout = irkit_platform::implied_layout(triple.as_bytes()).unwrap_or_default();
    }
    let malformed = |part| Error::new(format_args!("invalid bitcode: '{part}' in the data layout is malformed"));
    module.data_layout = DataLayout::parse(layout.as_bytes()).map_err(malformed)?;
    Ok(version)
}

/// Zero stands for none, and `n` for the item with the index `n - 1`.
fn one_based<T: Copy>(items: &[T], number: u64) -> Result<Option<T>> {
    let item = |index: u64| items.get(index as usize).copied().or_invalid("a property of a global is out of range");
    number.checked_sub(1).map(item).transpose()
}

#[inline]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    let align = |log2| u32::try_from(log2).ok().and_then(Align::from_log2).or_invalid("an alignment is out of range");
    field.checked_sub(1).map(align).transpose()
}

fn unnamed_addr(field: u64) -> Option<UnnamedAddr> {
    one_based(&[UnnamedAddr::Global, UnnamedAddr::Local], field).unwrap_or(None)
}

fn thread_local(field: u64) -> Option<TlsModel> {
    one_based(TlsModel::ALL, field).unwrap_or(Some(TlsModel::GeneralDynamic))
}

struct Globals<'g, 'a> {
    tables: &'g mut Tables<'a>,
    module: &'g mut Module,
    /// Where records point for their names. Until release 4, `old_names` has them by the global's number.
    strings: Option<&'g [u8]>,
    old_names: FxHashMap<usize, Symbol>,
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    pending: Vec<(GlobalId, [Option<u64>; 3])>,
    /// The numbers of the globals whose linkage implies a comdat.
    implied: Vec<usize>,
}

impl Globals<'_, '_> {
    fn string(&self, fields: &mut Fields) -> Result<Symbol> {
        let (start, length) = (fields.or_zero() as usize, fields.or_zero() as usize);
        let string = self.strings.unwrap_or_default().get(start..).and_then(|rest| rest.get(..length));
        checked_name(string.or_invalid("a name is outside the table of strings")?).map(Symbol::new)
    }

    fn comdat(&mut self, mut fields: Fields) -> Result<()> {
        let name = self.strings.map(|_| self.string(&mut fields)).transpose()?;
        let kind = one_based(ComdatKind::ALL, fields.next()?).unwrap_or(None).unwrap_or(ComdatKind::Any);
        let name = name.unwrap_or_else(|| Symbol::new(Fields(fields.0.get(1..).unwrap_or_default()).bytes()));
        checked_name(name.as_bytes())?;
        self.module.comdats.push(Comdat { name, kind });
        Ok(())
    }

    fn global(&mut self, code: u32, mut fields: Fields) -> Result<()> {
        let number = self.tables.values.len();
        let name = match self.strings {
            Some(_) => self.string(&mut fields)?,
            None => self.old_names.get(&number).copied().unwrap_or_default(),
        };
        let (written_type, written) = self.tables.types.take(&mut fields)?;
        let is_address = match code {
            code::VARIABLE => fields.0.first().is_some_and(|flags| flags & 2 == 0),
            code::FUNCTION => written_type.is_pointer(),
            _ => code == code::OLD_ALIAS,
        };
        // Until release 3.6 the type was that of the address.
        let (ty, type_id) =
            if is_address { self.tables.types.pointee(Hint::Is(written))? } else { (written_type, written) };
        let mut global = Global::new(name, ty, GlobalKind::Alias { aliasee: Value::NULL });
        let mut operands = [None; 3];
        let space = match code {
            code::VARIABLE => self.variable(&mut global, fields, &mut operands)?,
            code::FUNCTION => self.function(&mut global, Hint::Is(type_id), fields, &mut operands)?,
            _ => self.indirect(&mut global, code, fields, &mut operands)?,
        };
        require(space <= Type::MAX_ADDRESS_SPACE.into(), "an address space is out of range")?;
        global.address_space = written_type.address_space().filter(|_| is_address).unwrap_or(space as u32);
        if global.linkage.is_local() {
            (global.visibility, global.dll_storage) = (Visibility::Default, None);
        }
        let (ty, id) = (global.pointer_type(), self.module.add_global(global));
        self.tables.values.push(Slot { value: self.module.address_of(id), ty, hint: Hint::PointsTo(type_id) });
        self.pending.push((id, operands));
        Ok(())
    }

    fn set_visibility(global: &mut Global, field: u64) {
        global.visibility = Visibility::ALL.get(field as usize).copied().unwrap_or_default();
    }

    /// Until release 3.4 these were linkages.
    fn set_storage(global: &mut Global, field: Option<u64>, linkage: u64) {
        global.dll_storage = one_based(DllStorage::ALL, field.unwrap_or(linkage.wrapping_sub(4))).unwrap_or(None);
    }

    fn set_comdat(&mut self, global: &mut Global, field: Option<u64>, linkage: u64) -> Result<()> {
        match field {
            Some(number) if number > self.module.comdats.len() as u64 => {
                return Err(invalid("a comdat does not exist"));
            }
            Some(number) => global.comdat = number.checked_sub(1).map(|index| ComdatId::new(index as usize)),
            None => self.implied.extend(LINKAGES_WITH_COMDAT.contains(&linkage).then_some(self.tables.values.len())),
        }
        Ok(())
    }

    /// This and the next two give the address space.
    fn variable(&mut self, global: &mut Global, mut fields: Fields, operands: &mut [Option<u64>; 3]) -> Result<u64> {
        let (flags, initializer, linkage) = (fields.next()?, fields.next()?.checked_sub(1), fields.next()?);
        (operands[0], global.linkage, global.align) =
            (initializer, decode_linkage(linkage), alignment(fields.next()?)?);
        global.section = one_based(&self.sections, fields.next()?)?.unwrap_or_default();
        Self::set_visibility(global, fields.or_zero());
        (global.thread_local, global.unnamed_addr) = (thread_local(fields.or_zero()), unnamed_addr(fields.or_zero()));
        let externally_initialized = fields.or_zero() != 0;
        Self::set_storage(global, fields.optional(), linkage);
        self.set_comdat(global, fields.optional(), linkage)?;
        let attrs = self.tables.attributes(fields.or_zero())?.function();
        (global.dso_local, global.partition) = (fields.or_zero() == 1, self.string(&mut fields)?);
        let sanitizers = Sanitizers::from_bits_truncate(fields.or_zero() as u8);
        let code_model = one_based(CodeModel::ALL, fields.or_zero())?;
        let (initializer, constant) = (initializer.map(|_| Value::NULL), flags & 1 == 1);
        global.kind = GlobalKind::Variable(Variable {
            initializer,
            constant,
            externally_initialized,
            code_model,
            sanitizers,
            attrs,
        });
        Ok(flags >> 2)
    }

    fn function(
        &mut self,
        global: &mut Global,
        hint: Hint,
        mut fields: Fields,
        operands: &mut [Option<u64>; 3],
    ) -> Result<u64> {
        let convention = CallingConv(fields.narrow()?);
        require(convention.0 <= CallingConv::MAX, "a calling convention is out of range")?;
        let (defined, linkage) = (fields.next()? == 0, fields.next()?);
        let attrs = self.function_attributes(global.value_type, hint, convention, fields.next()?)?;
        (global.linkage, global.align) = (decode_linkage(linkage), alignment(fields.next()?)?);
        global.section = one_based(&self.sections, fields.next()?)?.unwrap_or_default();
        Self::set_visibility(global, fields.next()?);
        let gc = one_based(&self.collectors, fields.or_zero())?.unwrap_or_default();
        global.unnamed_addr = unnamed_addr(fields.or_zero());
        let prologue = fields.or_zero();
        Self::set_storage(global, fields.optional(), linkage);
        self.set_comdat(global, fields.optional(), linkage)?;
        *operands = [fields.or_zero(), prologue, fields.or_zero()].map(|number| number.checked_sub(1));
        global.dso_local = fields.or_zero() == 1;
        let space = fields.optional().unwrap_or(self.module.data_layout.program_address_space.into());
        global.partition = self.string(&mut fields)?;
        let [prefix, prologue, personality] = operands.map(|number| number.map(|_| Value::NULL));
        global.kind = GlobalKind::Function(Function {
            defined,
            convention,
            attrs,
            gc,
            prefix,
            prologue,
            personality,
            intrinsic: None,
        });
        Ok(space)
    }

    fn function_attributes(&self, ty: Type, hint: Hint, convention: CallingConv, list: u64) -> Result<AttrList> {
        let signature = ty.as_function().or_invalid("a function has no function type")?;
        let (types, attrs) = (&self.tables.types, self.tables.attributes(list)?);
        let complete = |(index, (&set, &ty))| attributes::complete(types, set, ty, types.part(hint, index));
        let params =
            (1..).zip(attrs.params().iter().zip(&signature.params)).map(complete).collect::<Result<Vec<_>>>()?;
        let result = attrs.result().suiting(signature.result);
        let is_same = params == attrs.params() && result == attrs.result();
        let attrs = if is_same { attrs } else { AttrList::new(attrs.function(), result, &params) };
        if convention == X86_INTERRUPT && types.has_typed_pointers && !signature.params.is_empty() {
            return attributes::with_pointee(types, attrs, 0, AttrKind::ByVal, types.part(hint, 1));
        }
        Ok(attrs)
    }

    fn indirect(
        &mut self,
        global: &mut Global,
        code: u32,
        mut fields: Fields,
        operands: &mut [Option<u64>; 3],
    ) -> Result<u64> {
        let space = if code == code::OLD_ALIAS { 0 } else { fields.next()? };
        operands[0] = Some(fields.next()?);
        let linkage = fields.next()?;
        global.linkage = decode_linkage(linkage);
        Self::set_visibility(global, fields.or_zero());
        if code == code::IFUNC {
            global.kind = GlobalKind::IFunc { resolver: Value::NULL };
        } else {
            Self::set_storage(global, fields.optional(), linkage);
            (global.thread_local, global.unnamed_addr) =
                (thread_local(fields.or_zero()), unnamed_addr(fields.or_zero()));
        }
        (global.dso_local, global.partition) = (fields.or_zero() == 1, self.string(&mut fields)?);
        Ok(space)
    }

    fn add_implied_comdats(&mut self) {
        if !irkit_platform::Triple::new(self.module.triple.to_string()).has_comdats() {
            return;
        }
        for id in self.implied.iter().map(|&number| self.pending[number].0) {
            let name = self.module[id].name();
            self.module[id].comdat =
                (!name.is_empty()).then(|| self.module.comdats.push(Comdat { name, kind: ComdatKind::Any }));
        }
    }
}

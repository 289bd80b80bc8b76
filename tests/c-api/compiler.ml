(* A compiler of expressions with variables, loops and calls, on the OCaml bindings that were built for LLVM itself. It
   prints its IR, optimizes it, and leaves an object file. *)
open Llvm

type expression =
  | Number of int
  | Variable of string
  | Binary of char * expression * expression
  | If of expression * expression * expression
  | Call of string * expression list
  | Let of string * expression * expression
  | Assign of string * expression
  | While of expression * expression
  | Print of string * expression

let context = create_context ()
let unit_ = create_module context "compiled"
let builder = builder context
let int = i32_type context
let printf_type = var_arg_function_type int [| pointer_type context |]
let printf = declare_function "printf" printf_type unit_
let signature count = function_type int (Array.make count int)
let new_block name = append_block context name (block_parent (insertion_block builder))

let bind name value scope =
  let entry = entry_block (block_parent (insertion_block builder)) in
  let slot = build_alloca int name (builder_at context (instr_begin entry)) in
  ignore (build_store value slot builder);
  (name, slot) :: scope

let rec compile scope = function
  | Number n -> const_int int n
  | Variable name -> build_load int (List.assoc name scope) name builder
  | Binary (operator, left, right) -> (
      let left = compile scope left in
      let right = compile scope right in
      match operator with
      | '+' -> build_nsw_add left right "sum" builder
      | '-' -> build_sub left right "difference" builder
      | '*' -> build_mul left right "product" builder
      | '<' -> build_zext (build_icmp Icmp.Slt left right "less" builder) int "" builder
      | _ -> right)
  | If (condition, yes, no) ->
      let arms = List.map (fun (name, arm) -> (new_block name, arm)) [ ("yes", yes); ("no", no) ] in
      let join = new_block "join" in
      branch scope condition (fst (List.nth arms 0)) (fst (List.nth arms 1));
      let compile_arm (block, arm) =
        position_at_end block builder;
        let value = compile scope arm in
        ignore (build_br join builder);
        (value, insertion_block builder)
      in
      let incoming = List.map compile_arm arms in
      position_at_end join builder;
      build_phi incoming "choice" builder
  | Call (name, arguments) ->
      let arguments = Array.of_list (List.map (compile scope) arguments) in
      build_call (signature (Array.length arguments)) (Option.get (lookup_function name unit_)) arguments "" builder
  | Let (name, value, body) -> compile (bind name (compile scope value) scope) body
  | Assign (name, value) ->
      let value = compile scope value in
      ignore (build_store value (List.assoc name scope) builder);
      value
  | While (condition, body) ->
      let test = new_block "test" in
      let again = new_block "again" in
      let after = new_block "after" in
      ignore (build_br test builder);
      position_at_end test builder;
      branch scope condition again after;
      position_at_end again builder;
      ignore (compile scope body);
      ignore (build_br test builder);
      position_at_end after builder;
      const_null int
  | Print (format, value) ->
      let value = compile scope value in
      build_call printf_type printf [| build_global_stringptr format "format" builder; value |] "" builder

and branch scope condition yes no =
  ignore (build_cond_br (build_is_not_null (compile scope condition) "" builder) yes no builder)

let define (name, parameters, body) =
  let f = define_function name (signature (List.length parameters)) unit_ in
  if name <> "main" then set_linkage Linkage.Internal f;
  add_function_attr f (create_enum_attr context "nounwind" 0L) AttrIndex.Function;
  position_at_end (entry_block f) builder;
  let arguments = Array.to_list (params f) in
  let scope = List.fold_left2 (fun scope name value -> bind name value scope) [] parameters arguments in
  ignore (build_ret (compile scope body) builder);
  Llvm_analysis.assert_valid_function f

let program =
  let n, i, ( >> ) = (Variable "n", Variable "i", fun first second -> Binary (';', first, second)) in
  let earlier steps = Call ("fibonacci", [ Binary ('-', n, Number steps) ]) in
  let show = Print ("%d\n", Call ("fibonacci", [ Binary ('*', i, Number 10) ])) in
  let step = show >> Assign ("i", Binary ('+', i, Number 1)) in
  [ ("fibonacci", [ "n" ], If (Binary ('<', n, Number 2), n, Binary ('+', earlier 1, earlier 2)));
    ("main", [], Let ("i", Binary ('-', Number 3, Number 2), While (Binary ('<', i, Number 4), step))) ]

let count opcode =
  let in_block total = fold_left_instrs (fun total each -> total + Bool.to_int (instr_opcode each = opcode)) total in
  fold_left_functions (fold_left_blocks in_block) 0 unit_

let () =
  Llvm_all_backends.initialize ();
  List.iter define program;
  print_string (string_of_llmodule unit_);
  let open Llvm_target in
  let triple = Target.default_triple () in
  let machine = TargetMachine.create ~triple ~reloc_mode:RelocMode.PIC (Target.by_triple triple) in
  set_data_layout (DataLayout.as_string (TargetMachine.data_layout machine)) unit_;
  let options = Llvm_passbuilder.create_passbuilder_options () in
  Result.iter_error failwith (Llvm_passbuilder.run_passes unit_ "default<O2>" machine options);
  Printf.printf "%d slots are left\n" (count Opcode.Alloca);
  let reread = Llvm_bitreader.parse_bitcode context (Llvm_bitwriter.write_bitcode_to_memory_buffer unit_) in
  TargetMachine.emit_to_file reread CodeGenFileType.ObjectFile Sys.argv.(1) machine;
  (try ignore (Llvm_irreader.parse_ir_bitcode_or_assembly context (MemoryBuffer.of_string "nonsense"))
   with Llvm_irreader.Error _ -> print_endline "nonsense is refused");
  Gc.full_major ();
  dispose_context context

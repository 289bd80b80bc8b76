# The ROM's first instructions: from reset to long mode with all vector state on, and the ways into kernel.c.
        .set    TABLES, 0x1000
        .set    KERNEL_STACK, 0x90000

        .section .start, "ax"
        .code16
start:  lgdtl   %cs:segments_pointer - start
        movl    $0x33, %eax
        movl    %eax, %cr0
        ljmpl   $24, $protected_mode

        .code32
protected_mode:
        movl    $16, %eax
        movl    %eax, %ds
        # Bochs loads the program in one piece, but hands out memory in the order in which blocks are first touched.
        movl    $0x4000000, %edi
1:      movl    (%edi), %eax
        addl    $0x10000, %edi
        cmpl    $0x5000000, %edi
        jne     1b
        movl    $TABLES + 0x1003, TABLES
        movl    $TABLES + 0x2003, TABLES + 0x1000
        movl    $0x83, %eax                     # 1 GiB in pages of 2 MiB, each at its own address
        movl    $TABLES + 0x2000, %edi
1:      movl    %eax, (%edi)
        addl    $8, %edi
        addl    $0x200000, %eax
        cmpl    $TABLES + 0x3000, %edi
        jne     1b
        movl    $0x50620, %eax                  # XSAVE, FSGSBASE, SSE and PAE
        movl    %eax, %cr4
        movl    $TABLES, %eax
        movl    %eax, %cr3
        movl    $0xc0000080, %ecx               # long mode and syscall
        movl    $0x101, %eax
        xorl    %edx, %edx
        wrmsr
        movl    $0x80000033, %eax
        movl    %eax, %cr0
        ljmpl   $8, $long_mode

        .code64
long_mode:
        xorl    %ecx, %ecx
        movl    $0xe7, %eax                     # x87, SSE, AVX and AVX-512
        xsetbv
        fninit
        movl    $0xc0000081, %ecx
        movl    $8, %edx
        xorl    %eax, %eax
        wrmsr
        incl    %ecx
        xorl    %edx, %edx
        movl    $on_system_call, %eax
        wrmsr
        movl    $KERNEL_STACK, %esp
        call    run

on_system_call:
        movq    %rsp, KERNEL_STACK
        movl    $KERNEL_STACK, %esp
        .irp    register, rcx, rdi, rsi, rdx, r8, r9, r10, r11
        pushq   %\register
        .endr
        movq    %rax, %rcx
        call    system_call
        .irp    register, r11, r10, r9, r8, rdx, rsi, rdi, rcx
        popq    %\register
        .endr
        movq    KERNEL_STACK, %rsp
        jmpq    *%rcx

        .balign 8
segments:
        .quad   0, 0x00af9b000000ffff, 0x00cf93000000ffff, 0x00cf9b000000ffff
segments_pointer:
        .word   31
        .long   segments

        .section .reset, "ax"
        .code16
        ljmp    $0xf000, $0
        .org    16
        .section .note.GNU-stack, "", @progbits

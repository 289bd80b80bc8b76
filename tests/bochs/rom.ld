SECTIONS {
    .rom 0xf0000 : { *(.start) *(.text*) *(.rodata*) }
    .reset 0xffff0 : { *(.reset) }
    /DISCARD/ : { *(*) }
}

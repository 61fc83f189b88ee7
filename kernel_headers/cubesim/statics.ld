/* Gathers the static variables inside functions, of which each core gets a copy. Those of main are the host's. */
SECTIONS {
  .cubesim_main : { *(.data._ZZ4main* .bss._ZZ4main* .bss._ZGVZ4main*) }
  .cubesim_statics : {
    cubesim_statics_begin = .;
    *(.data._ZZ* .bss._ZZ* .bss._ZGVZ*)
    cubesim_statics_end = .;
  }
} INSERT AFTER .data;

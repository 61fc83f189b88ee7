#error \
    "cubesim does not have the Matmul class of lib/matmul_intf.h; use Mmad, or a library that is built on it"
